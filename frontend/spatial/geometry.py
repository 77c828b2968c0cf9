"""Where the microphones are, and which channels of a device they occupy."""

from dataclasses import dataclass

import numpy as np

from frontend.errors import FrontendError

SPEED_OF_SOUND = 343.0
MAX_CHANNELS = 64
MAX_APERTURE = 5.0


@dataclass(frozen=True, eq=False)
class MicrophoneArray:
    """`positions` is `(microphone, xyz)` in metres.

    A device that records more than its microphones has `device_channels` channels in all, with the
    microphones on consecutive ones from `first_channel`.
    """

    positions: np.ndarray
    device_channels: int | None = None
    first_channel: int = 0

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
        if len(self) > 1 and aperture == 0:
            raise FrontendError("all of the array's microphones are at the same point")

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def centred(self) -> np.ndarray:
        return self.positions - self.positions.mean(0)

    def select(self, samples: np.ndarray) -> np.ndarray:
        """The microphones' channels, from a recording of them alone or of the whole device."""
        if len(samples) == len(self):
            return samples
        if len(samples) == self.device_channels:
            return samples[self.first_channel : self.first_channel + len(self)]
        device = f" (of its device's {self.device_channels})" if self.device_channels else ""
        raise FrontendError(
            f"the audio has {len(samples)} channels, but the array has {len(self)}{device}"
        )

    def delays(self, azimuth: np.ndarray | float, elevation: np.ndarray | float) -> np.ndarray:
        """`(..., microphone)` seconds by which a plane wave arrives later than at the centre."""
        azimuth, elevation = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
        flat = np.cos(elevation)
        toward = np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], -1)
        return -toward @ self.centred.T / SPEED_OF_SOUND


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
    "respeaker-usb": MicrophoneArray(-circle(4, 0.032), device_channels=6, first_channel=1),
    "tamago": MicrophoneArray(circle(8, 0.0365)),
    "reverb": MicrophoneArray(circle(8, 0.1)),
    "kinect": MicrophoneArray(np.array([(x, 0, 0) for x in (-0.113, 0.036, 0.076, 0.113)])),
}
