"""Row D: weighting the LP residual, after Yegnanarayana and Murthy (2000).

Reverberation makes the residual Gaussian, while direct speech leaves it peaked at each closure of
the glottis. So the residual is turned down where its entropy is high, and between the closures.
"""

import numpy as np
from scipy import ndimage, signal

from frontend.dereverb.prediction import Predictor, frames_of, levinson

_BINS = 7
_ENTROPY_THRESHOLD = 1.55
_SMOOTHING_HOPS = 7
_STEEPNESS = 1.5 * np.pi
_LEAST_GROSS, _LEAST_FINE = 0.3, 0.6
_FINE_WINDOW, _FINE_ORDER = 0.002, 5


def _switch(x: np.ndarray, least: float) -> np.ndarray:
    return least + (1 - least) * (1 + np.tanh(_STEEPNESS * x)) / 2


def _smooth(x: np.ndarray, size: int) -> np.ndarray:
    window = np.hamming(size | 1)
    return ndimage.convolve1d(x, window / window.sum(), mode="nearest")


def gross_weights(residual: np.ndarray, hop: int) -> np.ndarray:
    """From the entropy of the histogram of each 20 ms."""
    frames = frames_of(residual, hop, 2)
    low, span = frames.min(1, keepdims=True), np.ptp(frames, axis=1, keepdims=True)
    bins = (_BINS * (frames - low) / np.where(span > 0, span, 1)).astype(int).clip(0, _BINS - 1)
    shares = np.stack([(bins == k).mean(1) for k in range(_BINS)])
    entropy = -(shares * np.log(np.maximum(shares, 1e-12))).sum(0)
    weights = _switch(_ENTROPY_THRESHOLD - _smooth(entropy, _SMOOTHING_HOPS), _LEAST_GROSS)
    return np.interp(np.arange(len(residual)), (np.arange(len(weights)) + 0.5) * hop, weights)


def fine_weights(residual: np.ndarray, hop: int, sampling_rate: int) -> np.ndarray:
    """From the prediction error of each 2 ms, less its trend. An impulse cannot be predicted."""
    size = round(_FINE_WINDOW * sampling_rate)
    padded, window = np.pad(residual, (0, _FINE_ORDER)), np.hamming(size + 1)
    correlations = [
        signal.convolve(
            residual * padded[lag:][: len(residual)],
            np.pad(window[lag:] * window[: len(window) - lag], (lag, 0)),
            "same",
            "direct",
        )
        for lag in range(_FINE_ORDER + 1)
    ]
    error = levinson(np.stack(correlations, axis=1))[1]
    return _switch(error - _smooth(error, hop), _LEAST_FINE)


def weight_residual(samples: np.ndarray, sampling_rate: int) -> np.ndarray:
    """Mono to mono."""
    predictor = Predictor(samples, sampling_rate)
    residual, hop = predictor.residual(samples[0]), predictor.hop
    weights = gross_weights(residual, hop) * fine_weights(residual, hop, sampling_rate)
    return predictor.speech(residual * weights)[None]
