"""What the benchmarks on real speech share. Import it first: it limits numpy to one thread."""

import os

ENVIRONMENT = dict(os.environ)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
from functools import cache
from pathlib import Path

import numpy as np

from frontend.corpora.public import prepare_librispeech
from frontend.interop.audio import read_audio
from frontend.simulation.meeting import build_meeting
from frontend.simulation.room import Room

RATE = 16000
SUBSETS = {"tune": ["dev-clean-2"], "test": ["dev-clean"]}
SNR = 20


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, default=Path("../shared/data"))
    options.add_argument("--part", choices=SUBSETS, default="test")
    options.add_argument("--model", help="default: the shipped one")
    options.add_argument("--rooms", type=int, default=30)
    options.add_argument("--cache", type=Path, default=Path("exp/cache"), help="of hypotheses")
    options.add_argument("--nj", type=int, default=2, help="processes that recognise")
    return options


@cache
def speakers(data, part):
    """Each speaker's cuts."""
    found = {}
    for own in prepare_librispeech(data / "LibriSpeech", {part: SUBSETS[part]})[part]:
        found.setdefault(own.speaker, []).append(own.cut())
    return [sorted(found[name], key=lambda cut: cut.id) for name in sorted(found)]


def random_source(part, *keys):
    """Tuning, testing and training share no room."""
    return np.random.default_rng([1000 + list(SUBSETS).index(part), *keys])


@cache
def recorded_noise(data, part):
    """Training never hears the running tap."""
    name = "running_tap" if part == "test" else "doing_the_dishes"
    return read_audio(data / f"noise/{name}.flac")[0]


def large_room(rng, rt60=0.9):
    return Room(rng.uniform([7, 5.5, 2.8], [10, 8, 3.5]), rt60, rng.uniform(0, 0.2))


def hall(array, seats, apart, rng, rt60=0.9):
    """Talkers 2 to 3 m away, who face anywhere."""
    room = large_room(rng, rt60)
    distances, thetas = rng.uniform(2, 3, seats), rng.uniform(-180, 180, seats)
    return build_meeting(room, array, distances, thetas, apart, rng)


def recording(meeting, voices, rng, noise=None):
    """`voices` are dry waveforms by seat. All arrive equally loud, `SNR` dB above the noise."""
    length = next(iter(voices.values())).shape[1]
    speech = sum(meeting.voice(seat, dry) for seat, dry in voices.items())
    return 0.05 * (speech + 10 ** (-SNR / 20) * meeting.background(length, rng, noise))
