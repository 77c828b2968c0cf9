"""Every command and Python entry point, on a small and a large input, beside a peer if it has one.

The speech is Common Voice's Japanese test part, on a Kinect's line of four microphones.
Kaldi's programs must be on the PATH. Commands are timed with their start-up.
"""

import common

import argparse
import shlex
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import lhotse
import numpy as np
import peer
import pyroomacoustics as pra
from common import RATE
from kaldi_mono import kaldi
from lhotse.dataset import K2SpeechRecognitionDataset, OnTheFlyFeatures
from lhotse.kaldi import export_to_kaldi, load_kaldi_data_dir
from localization import BLOCK, Peer
from separation import auxiva

import frontend
from frontend.corpora.public import prepare_common_voice
from frontend.interop.audio import at_rate, write_audio
from frontend.interop.kaldi import write_table
from frontend.spatial.geometry import PRESETS
from frontend.tables import format_table

ARRAY, RT60 = "kinect", 0.6
SIZES = {"small": (1, 4, 100, 1), "large": (100, 120, 100_000, 10)}
"""Utterances in the corpus, seconds of the one recording, lines to score, rooms to train in."""
OURS = shlex.quote(str(Path(sys.executable).with_name("asr-frontend")))
NARA = shlex.join([sys.executable, peer.__file__])


@dataclass(frozen=True)
class Inputs:
    cuts: lhotse.CutSet
    samples: np.ndarray


def make_inputs(data, utterances, seconds, lines):
    """Files go to the working directory."""
    listed = prepare_common_voice(data / "common_voice_ja")["test"][: max(utterances, 40)]
    cuts, rng = [own.cut().resample(RATE) for own in listed], common.random_source("test", 9)
    frontend.to_kaldi(lhotse.CutSet(cuts[:utterances]), "data")
    frontend.to_kaldi(lhotse.CutSet(cuts[: max(utterances // 2, 10)]), "spoken")
    frontend.load_cuts("data").to_file("cuts.jsonl.gz")
    speech = np.hstack([cut.load_audio() for cut in cuts])[:, : seconds * RATE]
    samples = common.recording(common.hall(PRESETS[ARRAY], 1, 0, rng, RT60), {0: speech}, rng)
    write_audio("far/far.wav", samples, RATE)
    write_audio("far48/far.wav", at_rate(samples, RATE, 48000), 48000)
    (32767 * samples.T.clip(-1, 1)).astype("<i2").tofile("far.raw")
    np.savetxt("array", PRESETS[ARRAY].positions)
    np.savetxt("mono", [[0, 0, 0]])
    words = rng.zipf(1.3, (lines, 15)) % 5000
    for name, own in (("ref", words), ("hyp", words + (rng.random(words.shape) < 0.2))):
        texts = (" ".join(f"w{word}" for word in line) for line in own.tolist())
        write_table(Path(name), {f"u{k}": text for k, text in enumerate(texts)})
    return Inputs(frontend.load_cuts("data"), samples)


def shoebox(cut):
    size = [8, 6, 3]
    absorption, order = pra.inverse_sabine(RT60, size)
    room = pra.ShoeBox(size, RATE, materials=pra.Material(absorption), max_order=order)
    room.add_source([3, 3, 1.5], cut.load_audio()[0]).add_microphone([5, 3.2, 1.2]).simulate()


def live(samples):
    stream = frontend.Stream(ARRAY)
    for block in np.array_split(samples, samples.shape[1] // 160, 1):
        stream.process(block)


def commands(rooms):
    """By name: our command, and the peer's name and command."""
    array, nara, fbank = f"--array {ARRAY}", "a script of nara_wpe", "--config=data/conf/fbank.conf"
    return {
        "--help": ("--help",),
        "recipe --help": ("recipe --help",),
        "enhance, recording": (f"enhance far/far.wav a.wav {array}", nara, f"{NARA} far a array"),
        "enhance, at 48 kHz": (
            f"enhance far48/far.wav b.wav {array}",
            nara,
            f"{NARA} far48 b array",
        ),
        "enhance - -": (f"enhance - - {array} < far/far.wav > c.wav",),
        "enhance, Kaldi folder": ("enhance data d", nara, f"{NARA} data/wav e mono"),
        "enhance --nj 2": ("enhance scp:data/wav.scp ark:f --nj 2",),
        "enhance, manifest": ("enhance cuts.jsonl.gz g.jsonl.gz",),
        "features": (
            "features data",
            "compute-fbank-feats",
            f"compute-fbank-feats {fbank} scp:data/wav.scp ark:h",
        ),
        "localize": (f"localize far/far.wav {array}",),
        "separate": (f"separate far/far.wav i {array}",),
        "orient": ("orient data",),
        "stream": (f"stream {array} < far.raw > j.raw",),
        "score": ("score ref hyp", "compute-wer-bootci", "compute-wer-bootci ark:ref ark:hyp"),
        "adapt": ("adapt spoken k --language ja",),
    } | {
        f"train {own}": (
            f"train {own} --speech spoken/wav --rooms {rooms} --steps {10 * rooms} --nj 1",
        )
        for own in ("estimator", "localizer", "orienter")
    }


def calls(inputs):
    """Likewise."""
    cuts, samples, chain = inputs.cuts, inputs.samples, frontend.Frontend(ARRAY)
    music = Peer("NormMUSIC", PRESETS[ARRAY], 256, (500, 7500))
    dataset = K2SpeechRecognitionDataset(input_strategy=OnTheFlyFeatures(frontend.KaldiFbank()))
    fbank = lhotse.Fbank(lhotse.FbankConfig(num_mel_bins=40))

    def each(job, own=cuts):
        return lambda: [job(cut) for cut in own]

    def fresh():
        return Path(tempfile.mkdtemp(dir="."), "new")

    return {
        "Frontend.enhance": (
            partial(chain.enhance, samples, RATE),
            "nara_wpe, MVDR",
            partial(peer.peer_chain, samples, PRESETS[ARRAY].positions),
        ),
        "Frontend.localize": (
            partial(chain.localize, samples, RATE),
            "NormMUSIC",
            partial(music, samples, range(samples.shape[1] // BLOCK)),
        ),
        "Frontend.separate": (
            partial(chain.separate, samples, RATE),
            "AuxIVA",
            partial(auxiva, samples),
        ),
        "Frontend.orient": (partial(chain.orient, samples, RATE),),
        "Stream": (partial(live, samples),),
        "dereverberate, K2 dataset": (lambda: dataset[frontend.dereverberate(cuts, quiet=True)],),
        "reverberate": (
            each(lhotse.MonoCut.load_audio, frontend.reverberate(cuts, rt60=RT60)),
            "pyroomacoustics",
            each(shoebox),
        ),
        "orient, cuts": (partial(frontend.orient, cuts),),
        "KaldiFbank": (
            each(lambda cut: cut.compute_features(frontend.KaldiFbank())),
            "Lhotse's Fbank",
            each(lambda cut: cut.compute_features(fbank)),
        ),
        "store_features": (
            lambda: frontend.store_features(cuts, fresh()),
            "Lhotse's",
            lambda: cuts.compute_and_store_features(
                fbank, fresh(), storage_type=lhotse.NumpyFilesWriter
            ),
        ),
        "load_cuts": (
            partial(frontend.load_cuts, "data"),
            "Lhotse's",
            partial(load_kaldi_data_dir, "data", RATE),
        ),
        "to_kaldi": (
            lambda: frontend.to_kaldi(cuts, fresh()),
            "Lhotse's save_audios, export",
            lambda: export_to_kaldi(*cuts.save_audios(fresh()).decompose()[:2], fresh()),
        ),
    }


def seconds_of(job):
    """A quick call is made again, since the first pays for imports."""
    start = time.perf_counter()
    kaldi(job, ".") if isinstance(job, str) else job()
    first = time.perf_counter() - start
    if isinstance(job, str) or first > 5:
        return first
    job()
    return time.perf_counter() - start - first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", default=[""], help="how the jobs' names start")
    parser.add_argument("--skip", nargs="+", default=[], help="likewise")
    options = parser.parse_args()
    data, rows = options.data.absolute(), {}
    for *size, rooms in SIZES.values():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            inputs = make_inputs(data, *size)
            jobs = {
                name: (f"{OURS} {own}", *rest) for name, (own, *rest) in commands(rooms).items()
            }
            for name, (ours, *other) in (jobs | calls(inputs)).items():
                if name.startswith(tuple(options.only)) and not name.startswith(
                    tuple(options.skip)
                ):
                    seconds = seconds_of(ours)
                    ratio = f"{seconds_of(other[1]) / seconds:.2g}" if other else ""
                    row = rows.setdefault(name, [name, other[0] if other else ""])
                    row += [f"{seconds:.3g}", ratio]
                    print(*row, sep=" | ", file=sys.stderr)
            print(f"The corpus lasted {sum(cut.duration for cut in inputs.cuts):.0f} s.")
    heads = [f"{size}: {what}" for size in SIZES for what in ("s", "peer / ours")]
    print(format_table([["job", "peer", *heads], *rows.values()]))


if __name__ == "__main__":
    main()
