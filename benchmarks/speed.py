"""F-b's speed on one core through each interface, beside nara_wpe, in multiples of real time.

nara_wpe is the fastest dereverberation that users have today. It does another job, better with
many microphones and worse with one, so this compares speed alone.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import soundfile
from lhotse import CutSet
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8

import frontend
from frontend.corpora.common import utterance_cut
from frontend.simulation.directivity import SPEECH
from frontend.simulation.room import Room
from frontend.simulation.scene import build_scene
from frontend.spatial.geometry import PRESETS
from frontend.tables import format_table

RATE, METHOD = 16000, "rtf-gain"
PEER_TAPS = {1: 40, 8: 10}
PEER_SECONDS = 10
"""nara_wpe holds a whole recording in memory, so it is not given longer ones."""


def recording(seconds):
    rng = np.random.default_rng(0)
    scene = build_scene(Room(np.array([8, 6, 3.0]), 0.94), PRESETS["reverb"], 2, SPEECH, [90], rng)
    bursts = np.repeat(rng.random(5 * seconds) ** 4, RATE // 5) * rng.standard_normal(
        seconds * RATE
    )
    samples = scene.render(bursts[None].astype(np.float32), 30, rng)[0]
    return 0.5 * samples / np.abs(samples).max()


def peer(samples):
    spectrum = stft(samples, 512, 128).transpose(2, 0, 1).astype(np.complex64)
    return istft(wpe_v8(spectrum, PEER_TAPS[len(samples)], 3, 3).transpose(1, 2, 0), 512, 128)


def measure(samples, folder):
    seconds, array = samples.shape[1] / RATE, "reverb" if len(samples) > 1 else "mono"
    source, target = folder / "in.wav", folder / "out.wav"
    soundfile.write(source, samples.T, RATE)
    chain = frontend.Frontend(array, method=METHOD)

    def command():
        target.unlink(missing_ok=True)
        program = Path(sys.executable).with_name("asr-frontend")
        options = ["--array", array, "--theta", "90", "--method", METHOD]
        subprocess.run([program, "enhance", source, target, *options], check=True)

    jobs = {"Python": lambda: chain.enhance(samples, RATE, 90), "transform": None, "CLI": command}
    if len(samples) == 1:
        cuts = CutSet([utterance_cut("a", source, "", "s", theta=90)])
        jobs["transform"] = frontend.dereverberate(cuts, method=METHOD)[0].load_audio
    jobs["nara_wpe"] = (lambda: peer(samples)) if seconds <= PEER_SECONDS else None
    speeds = {
        name: job and seconds / min(timeit.repeat(job, number=1, repeat=3))
        for name, job in jobs.items()
    }
    ratio = speeds["nara_wpe"] and speeds["Python"] / speeds["nara_wpe"]
    return [f"{value:.0f}" if value else "" for value in (*speeds.values(), ratio)]


def main():
    lines = [["input", "Python", "Lhotse transform", "CLI", "nara_wpe", "Python / nara_wpe"]]
    with tempfile.TemporaryDirectory() as folder:
        for seconds in (3, 10, 600):
            samples = recording(seconds)
            for channels in (1, 8):
                lines.append(
                    [f"{seconds} s, {channels} ch", *measure(samples[:channels], Path(folder))]
                )
    print(format_table(lines))


if __name__ == "__main__":
    main()
