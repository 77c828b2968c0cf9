"""One talker in a random room, with the dry speech beside it, to train the estimator on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from frontend.signal import SAMPLING_RATE
from frontend.simulation.excerpts import Sound, random_array, recorded_noise, some_microphones
from frontend.simulation.meeting import Meeting, build_turn
from frontend.simulation.room import Room

_TURN = np.array([0, 20, 40, 60])
_SPREAD = 0.5
_SECONDS = (3, 7)


@dataclass(frozen=True)
class Take:
    """Sample `n` of `dry` is from `start + n * speed` in the `source`-th sound, or is silent."""

    samples: np.ndarray
    dry: np.ndarray
    theta: float
    source: int
    start: float
    speed: float


def _coloured(samples: np.ndarray, decibels: float, rng: np.random.Generator) -> np.ndarray:
    """Through a random smooth filter without delay, whose gain varies by about `decibels`."""
    size = fft.next_fast_len(samples.shape[1] + 256, real=True)
    place = np.linspace(0, 1, size // 2 + 1) ** 0.5
    levels = np.interp(place, np.linspace(0, 1, 7), decibels * rng.standard_normal(7))
    gains = (10 ** (levels / 20)).astype(np.float32)
    return fft.irfft(fft.rfft(samples, size) * gains, size)[:, : samples.shape[1]]


def _take(
    meeting: Meeting,
    thetas: np.ndarray,
    dry_room: bool,
    speech: Sequence[Sound],
    noises: Sequence[Sound],
    rng: np.random.Generator,
) -> Take:
    source, pace = int(rng.integers(len(speech))), int(rng.integers(17, 24))
    wave, length = speech[source](), int(rng.uniform(*_SECONDS) * SAMPLING_RATE)
    first = int(rng.integers(max(1, wave.shape[1] - length)))
    wave = signal.resample_poly(wave[:, first : first + length], 20, pace, axis=1)
    lead = int(rng.integers(SAMPLING_RATE // 4))
    tail = max(int(rng.integers(SAMPLING_RATE // 3)), _SECONDS[0] * SAMPLING_RATE - wave.shape[1])
    dry = _coloured(np.pad(wave, ((0, 0), (lead, tail))), 3, rng)

    count = len(meeting.array)
    alone = rng.random() < 0.45
    meeting = meeting.subset(rng.integers(count, size=1) if alone else some_microphones(count, rng))
    seats = np.arange(len(thetas)) if rng.random() < 0.25 else rng.integers(len(thetas), size=1)
    samples = meeting.turning_voice(seats.tolist(), dry)
    snr = rng.triangular(5, 20, 35) if rng.random() < 0.85 else rng.uniform(35, 70)
    if dry_room and rng.random() < 0.6:
        snr = 90
        samples = dry / max(dry.std(), 1e-12) if alone else samples
    recorded = recorded_noise(noises, dry.shape[1], rng)
    noise = _coloured(meeting.background(dry.shape[1], rng, recorded), 6, rng)
    samples = samples + noise * (10 ** (-snr / 20) / noise.std())
    samples *= 10 ** (rng.standard_normal((len(samples), 1)) / 20)
    both = np.concatenate([dry, samples])
    if rng.random() < 0.05:
        narrow = signal.resample_poly(signal.resample_poly(both, 1, 2, axis=1), 2, 1, axis=1)
        both = narrow[:, : dry.shape[1]]
    if rng.random() < 0.04:
        both[:, -int(rng.integers(1, SAMPLING_RATE)) :] = 0
    speed = pace / 20
    return Take(both[1:], both[:1], thetas[seats].mean(), source, first - lead * speed, speed)


def room_takes(
    speech: Sequence[Sound], noises: Sequence[Sound], count: int, rng: np.random.Generator
) -> Iterator[Take]:
    """Takes in one new room, each with its own voice, microphones, noise and turn of the head."""
    size = rng.uniform([4, 3.5, 2.4], [12, 9, 4.5])
    rt60 = 0.0 if rng.random() < 0.05 else rng.triangular(0.12, 0.9, 1.25)
    distance = rng.triangular(0.4, 2.2, min(4.0, 0.7 * size[:2].min()))
    array = random_array(rng)
    array = array.subset(np.arange(0, len(array), -(-len(array) // 8)))
    thetas = rng.uniform(-180, 180) + _TURN
    room = Room(size, min(rt60, 1.2), rng.uniform(-0.03, 0.35))
    meeting = build_turn(room, array, distance, thetas.tolist(), rng, _SPREAD)
    return (_take(meeting, thetas, not rt60, speech, noises, rng) for _ in range(count))
