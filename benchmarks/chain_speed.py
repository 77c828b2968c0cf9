"""The speed of the default chain beside the peer chain, and of WPE alone, on all cores."""

import common

import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import peer
import soundfile
import threadpoolctl
from common import RATE
from conditions import SUBSETS, Scenes
from nara_wpe.utils import stft
from nara_wpe.wpe import wpe_v8

from frontend import Frontend
from frontend.dereverb.wpe import wpe
from frontend.signal.bands import power
from frontend.tables import format_table

LONG = 600


def fastest(jobs, repeats):
    """Each job's best time. They take turns, so that all meet the same load."""
    return np.min([[timeit.timeit(job, number=1) for job in jobs] for _ in range(repeats)], 0)


def recording(options, condition, seconds):
    """Test speakers in turn, from one place in one room."""
    cuts = [cut for own in common.speakers(options.data, options.part) for cut in own]
    count = np.searchsorted(np.cumsum([cut.duration for cut in cuts]), seconds) + 1
    dry = np.hstack([cut.load_audio() for cut in cuts[:count]])[:, : seconds * RATE]
    return Scenes(options.data, options.part, 2, dry)(condition)


def wpe_alone(options):
    lines = [["WPE, 10 s", "dB apart", "ours, s", "default / ours", "complex64 / ours"]]
    for condition in SUBSETS:
        samples = recording(options, condition, 10).samples
        double = np.ascontiguousarray(
            stft(samples, peer.SIZE, peer.SHIFT).transpose(2, 0, 1), complex
        )
        single = double.astype(np.complex64)
        settings = peer.TAPS[len(samples)], peer.DELAY, peer.ITERATIONS
        jobs = [
            partial(f, x, *settings) for f, x in ((wpe, single), (wpe_v8, double), (wpe_v8, single))
        ]
        truth = jobs[1]()
        gap = 10 * np.log10(power(jobs[0]() - truth).sum() / power(truth).sum())
        ours, *theirs = fastest(jobs, 3)
        lines.append([condition, f"{gap:.0f}", f"{ours:.2f}", *(f"{t / ours:.1f}" for t in theirs)])
    return lines


def whole_chain(options):
    lines = [["times real time", "ours", "peer", "ours / peer", "ours / peer in complex64"]]
    for seconds in options.seconds:
        for condition in SUBSETS:
            own = recording(options, condition, seconds)
            jobs = [partial(Frontend(own.array, options.model).enhance, own.samples, RATE)]
            kinds = [np.complex128, np.complex64][: 1 if seconds >= LONG else 2]
            jobs += [partial(peer.peer_chain, own.samples, own.positions, RATE, k) for k in kinds]
            ours, *theirs = fastest(jobs, 1 if seconds >= LONG else 3)
            ratios = [*(f"{t / ours:.1f}" for t in theirs), ""][:2]
            speeds = (f"{seconds / t:.0f}" for t in (ours, theirs[0]))
            lines.append([f"{seconds} s; {condition}", *speeds, *ratios])
    return lines


def folder(options):
    cuts = [own[k] for k in range(3) for own in common.speakers(options.data, options.part)]
    with tempfile.TemporaryDirectory() as name:
        source, geometry = Path(name, "in"), Path(name, "array.txt")
        source.mkdir()
        for k, cut in enumerate(cuts):
            own = Scenes(options.data, options.part, k, cut.load_audio())("4, ReSpeaker")
            soundfile.write(source / f"{k}.wav", own.samples.T, RATE)
        np.savetxt(geometry, own.positions)
        program = Path(sys.executable).with_name("asr-frontend")
        commands = (
            [program, "enhance", source, Path(name, "ours"), "--array", geometry],
            [sys.executable, peer.__file__, source, Path(name, "peer"), geometry],
        )
        run = partial(subprocess.run, check=True, capture_output=True, env=common.ENVIRONMENT)
        ours, theirs = fastest([partial(run, command) for command in commands], 1)
    return [
        ["a folder, start-up included", "ours, s", "peer, s", "peer / ours"],
        [
            f"{len(cuts)} utterances; 4, ReSpeaker",
            *(f"{v:.1f}" for v in (ours, theirs, theirs / ours)),
        ],
    ]


def main():
    tables = {"wpe": wpe_alone, "chain": whole_chain, "folder": folder}
    parser = common.parser(__doc__)
    parser.add_argument("--tables", choices=tables, nargs="+", default=list(tables))
    parser.add_argument("--seconds", type=int, nargs="+", default=[3, 10, LONG])
    options = parser.parse_args()
    threadpoolctl.threadpool_limits(os.process_cpu_count())
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas").info()[0]
    print(
        f"{blas['internal_api']}, {blas.get('architecture')} kernels, {blas['num_threads']} threads"
    )
    for name in options.tables:
        print(f"\n{format_table(tables[name](options))}", flush=True)


if __name__ == "__main__":
    main()
