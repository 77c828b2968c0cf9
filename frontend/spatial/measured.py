"""An array known by its measured responses, as it must be on a head or a robot's body."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frontend.errors import FrontendError
from frontend.signal.limits import MAX_CHANNELS
from frontend.spatial.geometry import Angles, Array, angles_of

MAX_VALUES = 2**25
"""In any one table of responses."""

_RING_WIDTH = 4.0
_WIDEST_STEP = 60.0
"""A wider gap between measured azimuths is outside the array's sector."""


def check_spectra(directions: int, microphones: int, bins: int) -> None:
    """Readers call this with the sizes that a file declares, before they allocate any."""
    if bins < 2 or not 1 <= microphones <= MAX_CHANNELS:
        raise FrontendError(f"expected spectra for each of 1 to {MAX_CHANNELS} microphones")
    if directions * microphones * bins > MAX_VALUES:
        raise FrontendError(
            f"{directions} azimuths, {microphones} microphones and {bins} frequencies "
            f"make more than {MAX_VALUES} values"
        )


def checked_rate(rate: float) -> float:
    if not 4000 <= rate <= 384000:
        raise FrontendError(f"the sampling rate is {rate:g} Hz")
    return rate


def horizontal_ring(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The farthest source in each direction at the elevation nearest 0, and their azimuths."""
    if points.ndim != 2 or not len(points) or not np.isfinite(points).all():
        raise FrontendError("there are no finite source positions")
    azimuths, elevations = angles_of(points)
    flattest = elevations[np.abs(elevations).argmin()]
    ring = np.flatnonzero(np.abs(elevations - flattest) <= _RING_WIDTH)
    ring = ring[np.argsort(-np.linalg.norm(points[ring], axis=1), kind="stable")]
    azimuths, first = np.unique(azimuths[ring].round(1) % 360, return_index=True)
    if len(azimuths) < 3:
        raise FrontendError(f"only {len(azimuths)} azimuths were measured at one elevation")
    return ring[first], azimuths


def _between(values: np.ndarray, knots: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate along the first axis, in magnitude and in phase."""
    position = np.interp(places, knots, np.arange(len(knots)))
    lower = np.minimum(position.astype(int), len(knots) - 2)
    share = (position - lower).reshape(*places.shape, *[1] * (values.ndim - 1))
    below, above = values[lower], values[lower + 1]
    phase = np.angle(below) + share * np.angle(above * below.conj())
    return (np.abs(below) * (1 - share) + np.abs(above) * share) * np.exp(1j * phase)


def _unit_power(responses: np.ndarray) -> np.ndarray:
    level = np.sqrt(np.mean(np.abs(responses) ** 2, -1, keepdims=True))
    return np.where(level > 0, responses / np.where(level > 0, level, 1), 1).astype(np.complex64)


@dataclass(frozen=True, eq=False)
class MeasuredArray(Array):
    """`responses` is `(freq, azimuth, microphone)`, with azimuths that rise from 0 to 360."""

    frequencies: np.ndarray
    azimuths: np.ndarray
    responses: np.ndarray

    @staticmethod
    def of(frequencies: np.ndarray, azimuths: np.ndarray, responses: np.ndarray) -> MeasuredArray:
        """Phases are taken from the first microphone's, which removes the loudspeaker's own."""
        relative = responses / np.abs(responses).max()
        if not (np.isfinite(relative).all() and relative.any()):
            raise FrontendError("the responses are zero or not finite")
        relative *= np.exp(-1j * np.angle(relative[:, :, :1]))
        return MeasuredArray(frequencies, azimuths, _unit_power(relative))

    def __len__(self) -> int:
        return self.responses.shape[2]

    def subset(self, microphones: np.ndarray) -> MeasuredArray:
        return replace(self, responses=self.responses[:, :, microphones])

    @cached_property
    def sector(self) -> tuple[float, float]:
        gaps = np.diff(self.azimuths, prepend=self.azimuths[-1] - 360)
        if gaps.max() <= max(_WIDEST_STEP, 1.5 * np.median(gaps)):
            return 0.0, 360.0
        return float(self.azimuths[gaps.argmax()]), float(360 - gaps.max())

    def steering(self, frequencies: np.ndarray, azimuth: Angles, elevation: Angles) -> np.ndarray:
        """There is one elevation. Above the measured range the first microphone serves alone."""
        azimuth = np.broadcast_arrays(self.fold(azimuth), elevation)[0]
        spectra = _between(self.responses, self.frequencies, frequencies).transpose(1, 0, 2)
        knots = np.concatenate([self.azimuths[-1:] - 360, self.azimuths, self.azimuths[:1] + 360])
        ring = np.concatenate([spectra[-1:], spectra, spectra[:1]])
        vectors = np.moveaxis(_between(ring, knots, np.asarray(azimuth)), -2, 0)
        vectors = _unit_power(vectors)
        vectors[frequencies > self.frequencies[-1]] = np.eye(len(self))[0]
        return vectors

    def coherence(self, frequencies: np.ndarray) -> np.ndarray:
        vectors = self.steering(frequencies, self.azimuths, 0)
        return vectors.transpose(0, 2, 1) @ vectors.conj() / len(self.azimuths)
