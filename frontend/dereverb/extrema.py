"""Row C: wavelet extrema clustering, after Griebel and Brandstein (1999).

Each pulse of the voice is an extremum of the LP residual's wavelet transform, at the same time in
every aligned channel. Those of reflections differ between channels. So the residual is rebuilt from
the extrema on which the channels agree.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from frontend.dereverb.prediction import Predictor

_COARSEST = 0.002
"""Seconds: the largest scale, which is still shorter than a pitch period."""
_CLUSTER_WIDTH = 0.25
"""The standard deviation of a cluster, in units of its scale."""
_ITERATIONS = 10
_COHERENCE_WINDOW = 0.02


class Wavelets:
    """Mallat and Zhong's dyadic transform, with the quadratic spline, on a circle of `size`."""

    def __init__(self, size: int, scales: int) -> None:
        self._size, half = size, np.pi * fft.rfftfreq(size)
        details, smooth = [], np.ones_like(half)
        for scale in 2 ** np.arange(scales):
            details.append(1j * smooth * np.sin(scale * half) * np.exp(1j * half) * scale**0.5)
            smooth = smooth * np.cos(scale * half) ** 3
        self._filters = np.array([*details, smooth * 2 ** (scales / 2 - 1)], np.complex64)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """`(scale, sample)`. The last row is what is left below the coarsest scale."""
        return fft.irfft(self._filters * fft.rfft(samples, self._size), self._size)

    def _adjoint(self, rows: np.ndarray) -> np.ndarray:
        return fft.irfft((self._filters.conj() * fft.rfft(rows)).sum(0), self._size)

    def rebuilt(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The smallest signal whose transform has these `values` where they are `known`."""
        frame = LinearOperator(
            (self._size,) * 2, lambda x: self._adjoint(known * self(x)), dtype=np.float32
        )
        return cg(frame, self._adjoint(known * values), maxiter=_ITERATIONS)[0]


def extrema(rows: np.ndarray) -> np.ndarray:
    """Where a positive row has a maximum, or a negative one a minimum."""
    before, after = rows * (rows - np.roll(rows, 1, -1)), rows * (rows - np.roll(rows, -1, -1))
    return (before > 0) & (after >= 0)


def _coherence(residuals: np.ndarray, size: int) -> np.ndarray:
    """The share of the channels' power that they have in common."""
    common, total = (
        ndimage.convolve1d(own, np.hanning(size))
        for own in (residuals.mean(0) ** 2, (residuals**2).mean(0))
    )
    return common / np.where(total > 0, total, 1)


def cluster_extrema(aligned: np.ndarray, sampling_rate: int) -> np.ndarray:
    """One channel, from channels in which the direct sound is aligned."""
    predictor, length = Predictor(aligned, sampling_rate), aligned.shape[1]
    residuals = np.array([predictor.residual(own) for own in aligned], np.float32)
    scales = round(np.log2(_COARSEST * sampling_rate))
    wavelets = Wavelets(fft.next_fast_len(length + 2 ** (scales + 2), real=True), scales)
    votes = np.zeros((), np.float32)
    for own in residuals:
        rows = wavelets(own)
        rows[:-1] *= extrema(rows[:-1])
        votes = votes + rows / len(residuals)
    for k in range(scales):
        width = _CLUSTER_WIDTH * 2**k
        times = np.arange(-round(3 * width), round(3 * width) + 1)
        votes[k] = ndimage.convolve1d(votes[k], np.exp(-((times / width) ** 2) / 2), mode="wrap")
    known = extrema(votes)
    known[-1] = True
    weights = _coherence(residuals, round(_COHERENCE_WINDOW * sampling_rate))
    return predictor.speech(wavelets.rebuilt(votes, known)[:length] * weights)[None]
