"""Random arrays, rooms and conversations, to train the localiser on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from frontend.signal import SAMPLING_RATE
from frontend.simulation.meeting import Meeting, build_meeting, speech_blocks
from frontend.simulation.room import Room
from frontend.spatial.geometry import MicrophoneArray, circle, unit_vectors
from frontend.spatial.images import BLOCKS_PER_SECOND

SECONDS = 6

Sound = Callable[[], np.ndarray]
"""Loads a mono waveform at 16 kHz."""

_SEATS = 4
_LONGEST_RESPONSE = 0.6


@dataclass(frozen=True)
class Excerpt:
    """`active` is `(talker, block)`. `noise` is the background alone, if the user gives it."""

    samples: np.ndarray
    sampling_rate: int
    array: MicrophoneArray
    azimuths: np.ndarray
    elevations: np.ndarray
    active: np.ndarray
    noise: np.ndarray | None


def random_array(rng: np.random.Generator) -> MicrophoneArray:
    """A ring, a line, or microphones strewn over a plate or round a body, 4 to 40 cm across."""
    count = int(rng.choice([6, 8, 16], p=[0.15, 0.75, 0.1]))
    radius = np.exp(rng.triangular(np.log(0.02), np.log(0.06), np.log(0.2)))
    strewn = radius * rng.uniform(-1, 1, (count, 3))
    shapes = [circle(count, radius), strewn * [1.5, 0, 0], strewn * [1, 1, 0], strewn * [1, 1, 0.6]]
    positions = shapes[rng.choice(4, p=[0.4, 0.1, 0.27, 0.23])]
    axes = unit_vectors(rng.uniform(0, 360) + np.array([0, 90]), 0)
    return MicrophoneArray(positions @ np.vstack([axes, [0, 0, 1]]))


def _random_meeting(rng: np.random.Generator) -> Meeting:
    size = rng.uniform([4.5, 4, 2.5], [11, 9, 4])
    rt60 = 0.0 if rng.random() < 0.05 else rng.triangular(0.15, 0.8, 1.1)
    distances = rng.triangular(0.5, 2.3, min(3.6, 0.65 * size[:2].min()), _SEATS)
    return build_meeting(
        Room(size, rt60, rng.uniform(0, 0.3)),
        random_array(rng),
        distances.tolist(),
        rng.uniform(-180, 180, _SEATS).tolist(),
        15,
        rng,
        min(rt60, _LONGEST_RESPONSE),
    )


def some_microphones(count: int, rng: np.random.Generator) -> np.ndarray:
    few = rng.permutation(count)[: rng.choice([2, 2, 3, 4, 4, 5, 6])]
    choices = [np.arange(count), np.arange(0, count, 2), few]
    return choices[rng.choice(3, p=[0.4, 0.25, 0.35])]


def _turn_of_speech(speech: Sequence[Sound], rng: np.random.Generator) -> np.ndarray:
    """Speech of a random colour that fills the excerpt, or starts or stops within it."""
    length, wave = SECONDS * SAMPLING_RATE, speech[int(rng.integers(len(speech)))]()[0]
    span = length if rng.random() < 0.55 else rng.integers(length // 8, length)
    wave = wave[rng.integers(max(1, len(wave) - span)) :][:span]
    wave = signal.lfilter([1, rng.uniform(-0.8, 0.6)], 1, wave).astype(np.float32)
    start = rng.integers(length - len(wave) + 1)
    return np.pad(wave, (start, length - len(wave) - start))[None]


def recorded_noise(
    noises: Sequence[Sound], length: int, rng: np.random.Generator
) -> np.ndarray | None:
    """For about one scene in three, a stretch of one of the recordings at a random speed."""
    if not noises or rng.random() >= 0.35:
        return None
    recorded = noises[int(rng.integers(len(noises)))]()
    first = int(rng.integers(max(1, recorded.shape[1] - 2 * length)))
    stretch = recorded[:, first : first + 2 * length]
    return signal.resample_poly(stretch, rng.integers(6, 15), 10, axis=1)


def _excerpt(
    meeting: Meeting, speech: Sequence[Sound], noises: Sequence[Sound], rng: np.random.Generator
) -> Excerpt:
    meeting = meeting.subset(some_microphones(len(meeting.array), rng))
    length = SECONDS * SAMPLING_RATE
    seats = rng.permutation(_SEATS)[: rng.choice(4, p=[0.06, 0.44, 0.33, 0.17])]
    turns = [_turn_of_speech(speech, rng) for _ in seats]
    recorded = recorded_noise(noises, length, rng)
    snr = rng.uniform(0, 32) if rng.random() < 0.88 else rng.uniform(32, 70)
    noise = meeting.background(length, rng, recorded) * 10 ** (-snr / 20)
    samples = noise + sum(
        meeting.voice(int(seat), dry) * 10 ** rng.uniform(-0.2, 0.2)
        for seat, dry in zip(seats, turns, strict=True)
    )
    # Real microphones differ in gain, and are not quite where they are said to be.
    gains = 10 ** (rng.choice([0.3, 1.5]) * rng.standard_normal((len(samples), 1)) / 20)
    positions = meeting.array.positions * rng.uniform(0.97, 1.03)
    if meeting.array.sector[1] == 360:
        positions[:, :2] += rng.choice([0, 0.002]) * rng.standard_normal((len(samples), 2))
    both, rate = np.stack([samples, noise]) * gains.astype(np.float32), SAMPLING_RATE
    if rng.random() < 0.06:
        both, rate = signal.resample_poly(both, 1, 2, axis=2), rate // 2
    active = np.array([speech_blocks(dry) for dry in turns]).reshape(
        -1, SECONDS * BLOCKS_PER_SECOND
    )
    return Excerpt(
        both[0].astype(np.float32),
        rate,
        MicrophoneArray(positions),
        meeting.azimuths[seats],
        meeting.elevations[seats],
        active,
        both[1] if rng.random() < 0.12 else None,
    )


def room_excerpts(
    speech: Sequence[Sound], noises: Sequence[Sound], count: int, rng: np.random.Generator
) -> Iterator[Excerpt]:
    """Excerpts of up to three talkers in one new room, each with its own choice of microphones."""
    meeting = _random_meeting(rng)
    return (_excerpt(meeting, speech, noises, rng) for _ in range(count))
