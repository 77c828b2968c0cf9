"""Where the microphones are, and which channels of a device they occupy."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frontend.errors import FrontendError
from frontend.signal.limits import MAX_CHANNELS
from frontend.signal.stored import Waveform

SPEED_OF_SOUND = 343.0
MAX_APERTURE = 5.0
_FARTHEST = 1e7
"""Metres from the origin. Far beyond this, rounding swamps the delays."""

Angles = np.ndarray | float


def turn(start: Angles, end: Angles) -> np.ndarray:
    """The shortest signed angle from one azimuth to another."""
    return (np.subtract(end, start) + 180) % 360 - 180


def unit_vectors(azimuth: Angles, elevation: Angles) -> np.ndarray:
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    flat = np.cos(elevation)
    return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], -1)


def angles_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The azimuth and elevation of `(..., xyz)` points, seen from the origin."""
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


class Array(ABC):
    """What the localisers and beamformers need to know of an array."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def steering(self, frequencies: np.ndarray, azimuth: Angles, elevation: Angles) -> np.ndarray:
        """`(freq, ..., microphone)` responses to a distant source, relative to their mean level."""

    @abstractmethod
    def coherence(self, frequencies: np.ndarray) -> np.ndarray:
        """`(freq, microphone, microphone)` covariance of sound that comes from all round."""

    @abstractmethod
    def subset(self, microphones: np.ndarray) -> Array: ...

    @property
    @abstractmethod
    def sector(self) -> tuple[float, float]:
        """The first azimuth that the array can name, and how many degrees on from it."""

    def fold(self, azimuth: Angles) -> np.ndarray:
        """The azimuth itself or, outside the sector, its mirror image in the nearer edge."""
        start, width = self.sector
        offset = turn(start + width / 2, azimuth)
        mirrored = np.sign(offset) * np.maximum(width - np.abs(offset), -width / 2)
        return (start + width / 2 + np.where(np.abs(offset) > width / 2, mirrored, offset)) % 360

    def channels(self, count: int) -> list[int]:
        """Which of a recording's `count` channels are the microphones."""
        if count != len(self):
            raise FrontendError(f"the audio has {count} channels, but the array has {len(self)}")
        return list(range(count))

    def select[Audio: (np.ndarray, Waveform)](self, samples: Audio) -> Audio:
        channels = self.channels(len(samples))
        run = range(channels[0], channels[0] + len(channels))
        return samples[slice(run.start, run.stop) if channels == list(run) else channels]


@dataclass(frozen=True, eq=False)
class MicrophoneArray(Array):
    """Microphones in free air. `positions` is `(microphone, xyz)` in metres.

    If their device records `device_channels` channels in all, `wiring` says which are theirs.
    """

    positions: np.ndarray
    device_channels: int | None = None
    wiring: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        shape = self.positions.shape
        if len(shape) != 2 or shape[1] != 3 or not 1 <= shape[0] <= MAX_CHANNELS:
            raise FrontendError(f"an array needs x y z for each of 1 to {MAX_CHANNELS} microphones")
        if not np.isfinite(self.positions).all():
            raise FrontendError("the array's coordinates are not all finite")
        aperture = np.ptp(self.positions, axis=0).max()
        if aperture > MAX_APERTURE:
            raise FrontendError(
                f"the array is {aperture:g} m across: coordinates must be in metres, "
                "and these look like millimetres or centimetres"
            )
        if np.abs(self.positions).max() > _FARTHEST:
            raise FrontendError(f"the microphones are over {_FARTHEST:g} m from the origin")
        if len(self) > 1 and aperture == 0:
            raise FrontendError("all of the array's microphones are at the same point")

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def centred(self) -> np.ndarray:
        return self.positions - self.positions.mean(0)

    def channels(self, count: int) -> list[int]:
        if count == self.device_channels:
            return list(self.wiring)
        if count != len(self) and self.device_channels:
            raise FrontendError(
                f"the audio has {count} channels, but the array has {len(self)} "
                f"(of its device's {self.device_channels})"
            )
        return super().channels(count)

    def subset(self, microphones: np.ndarray) -> MicrophoneArray:
        return MicrophoneArray(self.positions[microphones])

    @cached_property
    def sector(self) -> tuple[float, float]:
        """The whole circle, or for a line array the half-plane anticlockwise from its axis."""
        _, spread, axes = np.linalg.svd(self.centred[:, :2])
        if spread[-1] > 1e-3 * spread[0]:
            return 0.0, 360.0
        return round(math.degrees(math.atan2(axes[0, 1], axes[0, 0])), 3) % 180, 180.0

    def steering(self, frequencies: np.ndarray, azimuth: Angles, elevation: Angles) -> np.ndarray:
        return steering_vectors(self.delays(azimuth, elevation), frequencies)

    def coherence(self, frequencies: np.ndarray) -> np.ndarray:
        spacing = np.linalg.norm(self.positions[:, None] - self.positions, axis=2)
        return np.sinc(np.multiply.outer(2 * frequencies / SPEED_OF_SOUND, spacing))

    def delays(self, azimuth: Angles, elevation: Angles) -> np.ndarray:
        """`(..., microphone)` seconds by which a plane wave arrives later than at the centre."""
        return -unit_vectors(azimuth, elevation) @ self.centred.T / SPEED_OF_SOUND


def steering_vectors(delays: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """`(freq, ..., microphone)` phase factors of the given delays."""
    return np.exp(-2j * np.pi * np.multiply.outer(frequencies, delays)).astype(np.complex64)


def circle(count: int, radius: float) -> np.ndarray:
    angles = 2 * np.pi * np.arange(count) / count
    return radius * np.stack([np.cos(angles), np.sin(angles), np.zeros(count)], axis=1)


_NAO = [
    (-0.0195, 0.0606, 0.0331),
    (-0.0195, -0.0606, 0.0331),
    (0.0489, 0, 0.076),
    (-0.046, 0, 0.0814),
]
_PEPPER = [(x, y, 0) for x in (-0.0267, 0.0313) for y in (0.0343, -0.0343)]

PRESETS = {
    "mono": MicrophoneArray(np.zeros((1, 3))),
    "nao": MicrophoneArray(np.array(_NAO)),
    "pepper": MicrophoneArray(np.array(_PEPPER)),
    "respeaker-usb": MicrophoneArray(-circle(4, 0.032), 6, (1, 2, 3, 4)),
    "tamago": MicrophoneArray(circle(8, 0.0365)),
    "reverb": MicrophoneArray(circle(8, 0.1)),
    "kinect": MicrophoneArray(np.array([(x, 0, 0) for x in (-0.113, 0.036, 0.076, 0.113)])),
}
