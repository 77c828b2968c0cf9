"""One talker in a random room, with the dry speech beside it, to train networks on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, signal

from frontend.signal import SAMPLING_RATE
from frontend.simulation.directivity import SPEECH, random_voice
from frontend.simulation.excerpts import Sound, random_array, recorded_noise, some_microphones
from frontend.simulation.meeting import Meeting, Voices, build_turn
from frontend.simulation.room import Room

_TURN = np.array([0, 20, 40, 60])
_SPREAD = 0.5
_FACINGS = 6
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


def coloured(samples: np.ndarray, decibels: float, rng: np.random.Generator) -> np.ndarray:
    """Through a random smooth filter without delay, whose gain varies by about `decibels`."""
    size = fft.next_fast_len(samples.shape[1] + 256, real=True)
    place = np.linspace(0, 1, size // 2 + 1) ** 0.5
    levels = np.interp(place, np.linspace(0, 1, 7), decibels * rng.standard_normal(7))
    gains = (10 ** (levels / 20)).astype(np.float32)
    return fft.irfft(fft.rfft(samples, size) * gains, size)[:, : samples.shape[1]]


@dataclass(frozen=True)
class _Studio:
    """A room whose talker has a seat for each of `thetas`."""

    meeting: Meeting
    thetas: np.ndarray
    anechoic: bool


def _studio(thetas: np.ndarray, voices: Voices, rng: np.random.Generator) -> _Studio:
    size = rng.uniform([4, 3.5, 2.4], [12, 9, 4.5])
    rt60 = 0.0 if rng.random() < 0.05 else rng.triangular(0.12, 0.9, 1.25)
    distance = rng.triangular(0.4, 2.2, min(4.0, 0.7 * size[:2].min()))
    array = random_array(rng)
    array = array.subset(np.arange(0, len(array), -(-len(array) // 8)))
    room = Room(size, min(rt60, 1.2), rng.uniform(-0.03, 0.35))
    meeting = build_turn(room, array, distance, thetas.tolist(), rng, voices)
    return _Studio(meeting, thetas, not rt60)


def _take(
    studio: _Studio,
    microphones: np.ndarray,
    seats: np.ndarray,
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
    dry = coloured(np.pad(wave, ((0, 0), (lead, tail))), 3, rng)

    meeting, alone = studio.meeting.subset(microphones), len(microphones) == 1
    samples = meeting.turning_voice(seats.tolist(), dry)
    snr = rng.triangular(5, 20, 35) if rng.random() < 0.85 else rng.uniform(35, 70)
    if studio.anechoic and rng.random() < 0.6:
        snr = 90
        samples = dry / max(dry.std(), 1e-12) if alone else samples
    recorded = recorded_noise(noises, dry.shape[1], rng)
    noise = coloured(meeting.background(dry.shape[1], rng, recorded), 6, rng)
    samples = samples + noise * (10 ** (-snr / 20) / noise.std())
    samples *= 10 ** (rng.standard_normal((len(samples), 1)) / 20)
    both = np.concatenate([dry, samples])
    if rng.random() < 0.05:
        narrow = signal.resample_poly(signal.resample_poly(both, 1, 2, axis=1), 2, 1, axis=1)
        both = narrow[:, : dry.shape[1]]
    if rng.random() < 0.04:
        both[:, -int(rng.integers(1, SAMPLING_RATE)) :] = 0
    speed, theta = pace / 20, studio.thetas[seats].mean()
    return Take(both[1:], both[:1], theta, source, first - lead * speed, speed)


def room_takes(
    speech: Sequence[Sound], noises: Sequence[Sound], count: int, rng: np.random.Generator
) -> Iterator[Take]:
    """Takes in one new room, each with its own voice, microphones, noise and turn of the head."""
    studio = _studio(rng.uniform(-180, 180) + _TURN, lambda own: SPEECH.varied(own, _SPREAD), rng)
    size, places = len(studio.meeting.array), np.arange(len(_TURN))
    for _ in range(count):
        used = rng.integers(size, size=1) if rng.random() < 0.45 else some_microphones(size, rng)
        seats = places if rng.random() < 0.25 else rng.choice(places, 1)
        yield _take(studio, used, seats, speech, noises, rng)


def facing_takes(
    speech: Sequence[Sound], noises: Sequence[Sound], count: int, rng: np.random.Generator
) -> Iterator[Take]:
    """Takes with all the microphones of one new room, of a head that is still and faces any way."""
    sizes = (np.arange(_FACINGS) + rng.random(_FACINGS)) * 180 / _FACINGS
    studio = _studio(sizes * rng.choice([-1, 1], _FACINGS), random_voice, rng)
    used = np.arange(len(studio.meeting.array))
    for k in range(count):
        take = _take(studio, used, np.array([k % _FACINGS]), speech, noises, rng)
        yield replace(take, samples=coloured(take.samples, 3, rng))
