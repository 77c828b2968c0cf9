"""The features of Takeda and Komatani (2016), and the classical localisers that they compare."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import power
from frontend.signal.matrices import outer_sum
from frontend.spatial.images import block_count

_SIZE, _HOP, _FRAMES = 256, 80, 40
FREQUENCIES = np.arange(12, 76) * SAMPLING_RATE / _SIZE
"""64 bins from 750 Hz."""

CLASSICAL = ("Bartlett", "Capon", "MUSIC")

_BLOCKS_AT_ONCE = 32


@dataclass(frozen=True)
class Subspaces:
    """Of each block's covariance R: `values` `(block, freq, k)`, rising, and `vectors` with the
    channel as one more axis."""

    values: np.ndarray
    vectors: np.ndarray

    @property
    def noise(self) -> np.ndarray:
        """e_2 ... e_N: all but the principal eigenvector, from the largest eigenvalue down."""
        return self.vectors[:, :, -2::-1]


def subspaces(samples: np.ndarray) -> Subspaces:
    """For each 200 ms of 16 kHz audio, from 40 Hamming windows of 16 ms."""
    count, window = block_count(samples.shape[1], SAMPLING_RATE), np.hamming(_SIZE)
    padding = count * _FRAMES * _HOP + _SIZE - _HOP - samples.shape[1]
    frames = sliding_window_view(np.pad(samples, ((0, 0), (0, padding))), _SIZE, 1)[:, ::_HOP]
    frames = frames.reshape(len(samples), count, _FRAMES, _SIZE)
    bins, parts = (FREQUENCIES * _SIZE / SAMPLING_RATE).astype(int), []
    for first in range(0, count, _BLOCKS_AT_ONCE):
        spectrum = fft.rfft(frames[:, first:][:, :_BLOCKS_AT_ONCE] * window.astype(np.float32))
        parts.append(outer_sum(spectrum[..., bins].transpose(1, 3, 0, 2)))
    values, vectors = np.linalg.eigh(np.concatenate(parts))
    return Subspaces(values, vectors.swapaxes(2, 3))


def spatial_spectra(blocks: Subspaces, steering: np.ndarray) -> np.ndarray:
    """`(method, block, position)` for `CLASSICAL`, summed over frequency.

    `steering` is `(freq, position, channel)`, of unit norm.
    """
    spectra = []
    for values, vectors in zip(blocks.values, blocks.vectors, strict=True):
        matches = power(vectors.conj() @ steering.transpose(0, 2, 1))
        values = np.maximum(values, 1e-7 * values[:, -1:] + 1e-30)
        noise = np.broadcast_to(np.arange(values.shape[1]) < values.shape[1] - 1, values.shape)
        sums = np.stack([values, 1 / values, noise], 1) @ matches
        spectra.append([sums[:, 0].sum(0), *(1 / (sums[:, 1:] + 1e-12)).sum(0)])
    return np.array(spectra).swapaxes(0, 1)
