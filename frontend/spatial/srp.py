"""The dominant talker's direction by SRP-PHAT, or their delays alone by GCC-PHAT."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy import fft

from frontend.signal.bands import power
from frontend.signal.matrices import adjoint
from frontend.signal.stft import Stft
from frontend.spatial.geometry import Array

SPEECH_RANGE = (200.0, 6000.0)
ELEVATIONS = np.array([0.0, 15, -15, 30, -30, 45, -45])
"""In order of preference: a flat array cannot tell above from below."""

_ONSET_LAG = 3
_DELAY_OVERSAMPLING = 8


def onset_covariance(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """`(freq, channel, channel)` covariance of phases, weighted toward bins whose power is rising.

    Direct sound dominates at an onset, before its reflections have built up.
    """
    total = np.zeros((), np.complex64)
    for spectrum in blocks:
        spectrum = np.ascontiguousarray(spectrum)
        bins = power(spectrum) + np.finfo(np.float32).tiny
        level = bins.mean(1)
        before = np.pad(level, ((0, 0), (_ONSET_LAG, 0)))[:, :-_ONSET_LAG]
        rise = np.maximum(level - 2 * before, 0) / level
        phases = spectrum * (rise[:, None] ** 2 / np.sqrt(bins))
        total = total + phases @ adjoint(phases)
    return total


def _speech_bins(stft: Stft) -> np.ndarray:
    return (stft.frequencies >= SPEECH_RANGE[0]) & (stft.frequencies <= SPEECH_RANGE[1])


def _grid(array: Array, azimuths: np.ndarray, stft: Stft) -> tuple[np.ndarray, ...]:
    azimuth, elevation = (a.ravel() for a in np.meshgrid(azimuths, ELEVATIONS))
    frequencies = stft.frequencies[_speech_bins(stft)]
    return azimuth, elevation, array.steering(frequencies, azimuth, elevation)


@lru_cache(maxsize=2)
def _whole_grid(array: Array, stft: Stft) -> tuple[np.ndarray, ...]:
    start, width = array.sector
    return _grid(array, (start + np.arange(0, min(width + 1, 360), 2)) % 360, stft)


def locate(
    covariance: np.ndarray, array: Array, stft: Stft, azimuth: float | None = None
) -> tuple[float, float]:
    """The azimuth, unless it is given, and the elevation with the highest steered response."""
    azimuths, elevations, steering = (
        _whole_grid(array, stft) if azimuth is None else _grid(array, np.array([azimuth]), stft)
    )
    steered = steering @ covariance[_speech_bins(stft)].transpose(0, 2, 1)
    response = np.einsum("fdm,fdm->d", steering.conj(), steered).real
    best = np.argmax(response >= response.max() * (1 - 1e-6))
    return float(azimuths[best]), float(elevations[best])


def blind_delays(covariance: np.ndarray, stft: Stft) -> np.ndarray:
    """Seconds by which each channel lags the best-correlated one, up to a quarter of a window."""
    covariance = covariance * _speech_bins(stft)[:, None, None]
    reference = np.abs(covariance).sum((0, 1)).argmax()
    size = stft.size * _DELAY_OVERSAMPLING
    correlation = fft.irfft(covariance[:, :, reference], size, axis=0)
    lags = fft.fftfreq(size, 1 / size).astype(int)
    lags = lags[np.abs(lags) <= size // 4]
    return lags[correlation[lags].argmax(0)] / (_DELAY_OVERSAMPLING * stft.sampling_rate)
