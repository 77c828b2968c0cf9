"""The experiment of Takeda and Komatani (2016): 216 loudspeaker positions round a NAO robot."""

from collections.abc import Sequence

import numpy as np

from frontend.signal import SAMPLING_RATE
from frontend.simulation.directivity import SPEECH
from frontend.simulation.excerpts import Sound
from frontend.simulation.meeting import speech_blocks
from frontend.simulation.room import Room, impulse_responses
from frontend.simulation.scene import reverberate
from frontend.spatial.geometry import PRESETS, unit_vectors
from frontend.spatial.images import AZIMUTHS, BLOCKS_PER_SECOND

RINGS = ((0.3, 0.3), (0.9, 0.3), (0.9, 0.9))
"""Distance and height. Position k is on ring k // 72, at azimuth 5 k."""
NO_SOURCE = len(RINGS) * len(AZIMUTHS)

_HEAD_HEIGHT = 0.53
_CLEARANCE = 1.3


def response(
    room: Room, corner: np.ndarray, position: int, rng: np.random.Generator, duration: float | None
) -> np.ndarray:
    """`(1, microphone, sample)`. `corner` says how far along the free floor the robot stands."""
    distance, height = RINGS[position // len(AZIMUTHS)]
    robot = np.append(_CLEARANCE + corner * (room.size[:2] - 2 * _CLEARANCE), 0)
    source = robot + distance * unit_vectors(AZIMUTHS[position % len(AZIMUTHS)], 0) + [0, 0, height]
    microphones = robot + PRESETS["nao"].centred + [0, 0, _HEAD_HEIGHT]
    return impulse_responses(room, source, microphones, SPEECH, [0], rng, duration)


def take(
    speech: Sequence[Sound],
    impulse: np.ndarray,
    position: int,
    seconds: float,
    silent_share: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Speech of unit power and then a pause, and each block's label by the dry signal's level."""
    block, length = SAMPLING_RATE // BLOCKS_PER_SECOND, int(seconds * SAMPLING_RATE)
    wave = speech[int(rng.integers(len(speech)))]()
    wave = wave[:, rng.integers(max(1, wave.shape[1] - length)) :][:, :length]
    active = speech_blocks(wave)
    count = max(len(active), int(active.sum() / (1 - silent_share) + rng.random()))
    wet = reverberate(np.pad(wave, ((0, 0), (0, count * block - wave.shape[1]))), impulse)[0]
    labels = np.where(np.pad(active, (0, count - len(active))), position, NO_SOURCE)
    return wet / max(wet[:, : wave.shape[1]].std(), 1e-12), labels


def with_noise(samples: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    return samples + 10 ** (-snr / 20) * rng.standard_normal(samples.shape, np.float32)
