"""Linear prediction, for the methods that change only the excitation of speech."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from frontend.signal import FRAME_SHIFT

_WINDOW_HOPS = 3
_MOST_POLES = 50
_WHITE_NOISE = 1e-6


def frames_of(samples: np.ndarray, hop: int, hops: int) -> np.ndarray:
    """`(frame, sample)`: a window of `hops` centred on each hop, padded with silence."""
    before = (hops - 1) * hop // 2
    padding = before, (hops - 1) * hop - before + -len(samples) % hop
    return sliding_window_view(np.pad(samples, padding), hops * hop)[::hop]


def levinson(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of autocorrelations, its inverse filter and the share of power that is left."""
    lags = correlations / correlations[:, :1].clip(np.finfo(float).tiny)
    filters, error = np.zeros_like(lags), np.full(len(lags), 1 + _WHITE_NOISE)
    filters[:, 0] = 1
    for k in range(1, lags.shape[1]):
        reflection = -np.einsum("fk,fk->f", filters[:, :k], lags[:, k:0:-1]) / error
        filters[:, 1 : k + 1] += reflection[:, None] * filters[:, k - 1 :: -1]
        error *= 1 - reflection**2
    return filters, error


class Predictor:
    """An all-pole model every 10 ms, fitted to all channels together."""

    def __init__(self, samples: np.ndarray, sampling_rate: int) -> None:
        self.hop, order = round(FRAME_SHIFT * sampling_rate), sampling_rate // 1000 + 2
        size = _WINDOW_HOPS * self.hop
        spectra = (
            fft.rfft(frames_of(own, self.hop, _WINDOW_HOPS) * np.hamming(size), 2 * size)
            for own in samples
        )
        correlations = fft.irfft(sum(abs(own) ** 2 for own in spectra))
        self._filters = levinson(correlations[:, : min(order, _MOST_POLES) + 1])[0]

    def residual(self, samples: np.ndarray) -> np.ndarray:
        """Of one `(sample,)` channel."""
        count, taps = self._filters.shape
        padded = np.pad(samples, (taps - 1, count * self.hop - len(samples)))
        past = sliding_window_view(padded, taps).reshape(count, self.hop, taps)
        return np.einsum("fsk,fk->fs", past, self._filters[:, ::-1]).ravel()[: len(samples)]

    def speech(self, residual: np.ndarray) -> np.ndarray:
        """The inverse of `residual`."""
        order = self._filters.shape[1] - 1
        output = np.zeros(order + len(residual))
        for start, own in zip(range(0, len(residual), self.hop), self._filters, strict=True):
            state = -np.convolve(own, output[start : start + order])[order:]
            piece = signal.lfilter([1], own, residual[start : start + self.hop], zi=state)[0]
            output[order + start :][: len(piece)] = piece
        return output[order:]
