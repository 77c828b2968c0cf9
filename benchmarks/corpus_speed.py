"""Each way of getting a corpus through, on AN4's test speech, beside a peer where there is one.

Kaldi's programs must be on the PATH. Commands are timed with their start-up.
"""

import common

import argparse
import shlex
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
from kaldi_mono import kaldi
from lhotse import CutSet
from lhotse.dataset import K2SpeechRecognitionDataset, OnTheFlyFeatures

import frontend
from frontend.corpora.public import prepare_an4
from frontend.interop.kaldi import read_values, write_table
from frontend.tables import format_table

RT60, FEW = 0.6, 10


def shoebox(samples):
    size = [8, 6, 3]
    absorption, order = pra.inverse_sabine(RT60, size)
    room = pra.ShoeBox(size, common.RATE, materials=pra.Material(absorption), max_order=order)
    room.add_source([3, 3, 1.5], samples[0]).add_microphone([5, 3.2, 1.2]).simulate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    dry = CutSet([own.cut() for own in prepare_an4(parser.parse_args().data / "an4")["test"]])
    few, lines = dry.subset(first=FEW), [["job, on one thread a process", "times real time"]]
    ours = shlex.quote(str(Path(sys.executable).with_name("asr-frontend")))
    peer = shlex.join([sys.executable, str(Path(__file__).with_name("peer.py").absolute())])

    def measure(name, job, cuts=dry):
        start = time.monotonic()
        kaldi(job, folder) if isinstance(job, str) else job()
        speed = sum(cut.duration for cut in cuts) / (time.monotonic() - start)
        lines.append([name, f"{speed:.1f}"])

    with tempfile.TemporaryDirectory() as scratch:
        folder, far = Path(scratch), frontend.reverberate(few, rt60=RT60)
        far[0].load_audio()
        measure("reverberate", lambda: [cut.load_audio() for cut in far], few)
        measure("  pyroomacoustics", lambda: [shoebox(cut.load_audio()) for cut in few], few)
        frontend.to_kaldi(dry, folder / "data")
        entries = list(read_values(folder / "data/wav.scp").items())[:FEW]
        write_table(folder / "pipes", {k: f"{ours} enhance - - < {path} |" for k, path in entries})
        piped = [frontend.load_cuts(folder / "data")[key] for key, _ in entries]
        measure("enhance - -, in wav.scp", "wav-copy scp:pipes ark:piped", piped)
        measure("enhance scp: ark:", f"{ours} enhance scp:data/wav.scp ark:one")
        measure("  with --nj 2", f"{ours} enhance scp:data/wav.scp ark:two --nj 2")
        np.savetxt(folder / "mono", [[0, 0, 0]])
        measure("  a script of nara_wpe", f"{peer} data/wav peer mono")
        for method in ("wavelet-extrema", "lp-residual"):
            measure(f"  {method}", f"{ours} enhance data {method} --method {method}")
        measure("features", f"{ours} features data")
        command = "compute-fbank-feats --config=data/conf/fbank.conf scp:data/wav.scp ark:feats"
        measure("  compute-fbank-feats", command)
        dataset = K2SpeechRecognitionDataset(input_strategy=OnTheFlyFeatures(frontend.KaldiFbank()))
        measure(
            "K2 dataset, with the transform", lambda: dataset[frontend.dereverberate(dry, theta=0)]
        )
        measure("  without", lambda: dataset[dry])
    print(format_table(lines))


if __name__ == "__main__":
    main()
