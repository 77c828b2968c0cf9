"""Time and memory of each recipe stage at two sizes, two jobs against one, and a JNAS estimate."""

import common  # noqa: F401

import argparse
import json
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from frontend.files import read_lines, write_text
from frontend.recipe.experiment import read_manifest
from frontend.recipe.stages import STAGES
from frontend.tables import format_table

RUN = Path(__file__).resolve().parents[1] / "recipes/an4/run.sh"
SETTINGS = {
    "distances": [2],
    "thetas": [0, 180],
    "fit_utterances": 30,
    "test_utterances": 10**6,
    "rows": ["dry", "none", "rtf-gain", "learned"],
}
JNAS_HOURS = 60


def make_corpus(source, folder, count):
    """`count` training utterances and a tenth as many for testing. AN4's recur under new names."""
    write_text(folder / "etc/an4.dic", (source / "etc/an4.dic").read_text())
    for part, wanted in (("an4_train", count), ("an4_test", count // 10)):
        files, texts = (
            [line for _, line in read_lines(source / f"etc/{part}.{kind}")]
            for kind in ("fileids", "transcription")
        )
        chosen = np.resize(np.random.default_rng(0).permutation(len(files)), wanted)
        names = [f"{files[k]}-{n}" for n, k in enumerate(chosen)]
        for k, name in zip(chosen, names, strict=True):
            (link := folder / f"wav/{name}.flac").parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source / f"wav/{files[k]}.flac")
        write_text(folder / f"etc/{part}.fileids", "\n".join(names))
        write_text(folder / f"etc/{part}.transcription", "\n".join(texts[k] for k in chosen))


def run(corpus, exp, jobs, last):
    """The whole run's seconds; and each stage's, with the peak memory of the main process."""
    write_text(config := exp.with_suffix(".yaml"), json.dumps(SETTINGS))
    options = ["--corpus", corpus, "--exp", exp, "--config", config, "--nj", jobs]
    command = [RUN, *map(str, [*options, "--stop-stage", last, "--device", "cpu"])]
    start, marks, peaks = time.monotonic(), [], [0]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def listen():
        for line in process.stderr:
            if line.startswith(("Stage", "  done in")):
                marks.append(time.monotonic())
                peaks.extend([0] * line.startswith("Stage"))

    (listener := threading.Thread(target=listen)).start()
    while process.poll() is None:
        peaks[-1] = max(peaks[-1], process.memory_info().rss)
        time.sleep(0.05)
    listener.join()
    if process.returncode:
        raise SystemExit(f"the recipe failed on {corpus}")
    return time.monotonic() - start, np.diff(marks)[::2], np.array(peaks[1:]) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--utterances", type=int, default=40, help="in the smaller corpus")
    parser.add_argument("--stop-stage", type=int, default=max(STAGES))
    options = parser.parse_args()
    last = options.stop_stage
    with tempfile.TemporaryDirectory() as scratch:
        root, runs, hours = Path(scratch), [], []
        for size in (1, 10):
            make_corpus(options.data.resolve() / "an4", root / f"{size}", size * options.utterances)
            runs.append(run(root / f"{size}", root / f"exp{size}", 1, last))
            cuts = read_manifest(root / f"exp{size}/corpus/train.jsonl.gz")
            hours.append(sum(cut.duration for cut in cuts) / 3600)
        runs.append(run(root / "10", root / "two", 2, last))
        (small, large, two), (least, most, _) = ([own[k] for own in runs] for k in (1, 2))
        jnas = (large + (large - small) * (JNAS_HOURS - hours[1]) / (hours[1] - hours[0])) / 3600
        print(f"Training speech: {60 * hours[0]:.1f} and {60 * hours[1]:.1f} min")
        lines = [["stage", "s, 1x", "s, 10x", "MB, 1x", "MB, 10x", "two jobs, 10x", "JNAS, core-h"]]
        for k in range(last):
            figures = [f"{own[k]:.0f}" for own in (small, large, least, most)]
            figures += [f"{large[k] / two[k]:.2f}", f"{max(jnas[k], 0):.1f}"]
            lines.append([f"{k + 1} {STAGES[k + 1].folder}", *figures])
        whole = [f"{own[0]:.0f}" for own in runs[:2]]
        print(
            format_table(
                [*lines, ["whole run", *whole, "", "", f"{runs[1][0] / runs[2][0]:.2f}", ""]]
            )
        )


if __name__ == "__main__":
    main()
