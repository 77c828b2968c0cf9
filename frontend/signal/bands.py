"""The bands Q_1 ... Q_M in which the face-orientation stage has its parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from frontend.signal import SAMPLING_RATE
from frontend.signal.stft import Stft

MEL_BINS = 40
LOWEST_FREQUENCY = 20.0
BANDS = 8


def mel(frequency: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.divide(frequency, 700))


def hertz(mels: np.ndarray) -> np.ndarray:
    return 700 * np.expm1(mels / 1127)


def triangles(positions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Weights `(position, centre)` of linear interpolation. Each row sums to 1."""
    rows = [np.interp(positions, centres, unit) for unit in np.eye(len(centres))]
    return np.array(rows, np.float32).T


MEL_EDGES = np.linspace(mel(LOWEST_FREQUENCY), mel(SAMPLING_RATE / 2), MEL_BINS + 2)
BAND_CENTRES = MEL_EDGES[1:-1].reshape(BANDS, -1).mean(1)


def bands_to_filterbank(options: Mapping[str, Any]) -> np.ndarray:
    """`(bin, band)`: spreads one value a band over the `fbank` with these options.

    Its energy, if it has any, gets the bands' mean.
    """
    low, high = options.get("low_freq", LOWEST_FREQUENCY), options.get("high_freq", 0)
    high = high if high > 0 else SAMPLING_RATE / 2 + high
    edges = np.linspace(mel(low), mel(high), options.get("num_mel_bins", MEL_BINS) + 2)
    energy = np.full((int(options.get("use_energy", False)), BANDS), 1 / BANDS, np.float32)
    return np.concatenate([energy, triangles(edges[1:-1], BAND_CENTRES)])


BANDS_TO_MEL = bands_to_filterbank({})


def bands_to_bins(stft: Stft) -> np.ndarray:
    """`(freq, band)`: spreads one value a band over the spectrum; the top band covers the rest."""
    return triangles(mel(stft.frequencies), BAND_CENTRES)


def power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum.real**2 + spectrum.imag**2


def band_power(samples: np.ndarray, stft: Stft) -> np.ndarray:
    """`(band, frame)` power of a mono waveform, within the range that models are fitted on."""
    inside = (stft.frequencies >= 60) & (stft.frequencies <= SAMPLING_RATE / 2)
    pooling = bands_to_bins(stft).T * inside
    return np.concatenate([pooling @ power(block[:, 0]) for block in stft.blocks(samples)], axis=1)
