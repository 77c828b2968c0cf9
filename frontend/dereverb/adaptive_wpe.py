"""WPE for live audio: a frame is filtered with what the frames before it have taught."""

import numpy as np

from frontend.dereverb.wpe import prediction_filter
from frontend.signal.compute import windows
from frontend.signal.matrices import adjoint
from frontend.signal.turns import Turns, push

_PERIOD, _PARTS, _MEMORY = 24, 6, 800
_MOST_TAPS, _MOST_UNKNOWNS = 20, 32
_PRIOR, _GROWTH = 60.0, 10.0
"""The filter is drawn toward zero as if by this many frames whose past predicts nothing. The
latest echo's tap is drawn `_GROWTH` times as hard as the earliest's."""
_YOUNG_LOADING, _LOADING = 3.0, 1e-4
"""The first is divided by the number of frames heard."""


class AdaptiveWpe:
    """Frames are `(freq, channel)`. The first `bins` frequencies are filtered."""

    def __init__(self, bins: int, channels: int, delay: int) -> None:
        taps = max(1, min(_MOST_TAPS, _MOST_UNKNOWNS // channels))
        self._taps, self._delay, size = taps, delay, taps * channels
        self._turns = Turns(bins, _PERIOD, _PARTS, _MEMORY)
        self._frames = np.zeros((bins, _PERIOD + taps + delay - 1, channels), np.complex64)
        self._weights = np.zeros((bins, _PERIOD), np.float32)
        self._covariance = np.zeros((bins, size, size + channels), np.complex64)
        self._filter = np.zeros((bins, channels, size), np.complex64)
        self._prior = (_PRIOR * _GROWTH ** np.linspace(0.5, -0.5, taps)).astype(np.float32)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        bins, early = len(self._frames), frame.copy()
        push(self._frames, frame[:bins])
        past = self._frames[:, -self._delay - self._taps : -self._delay].reshape(bins, -1, 1)
        early[:bins] -= (self._filter @ past)[:, :, 0]
        return early

    def learn(self, variance: np.ndarray) -> None:
        """From the last frame, in which the wanted speech had this `(freq,)` power."""
        push(self._weights, 1 / variance[: len(self._weights)])
        if (bins := self._turns.next()) is None:
            return
        frames, count = self._frames[bins], self._turns.count
        past = windows(frames.swapaxes(1, 2), _PERIOD)[:, :, : self._taps].swapaxes(1, 2)
        size, channels = self._filter.shape[2], frames.shape[2]
        rows = [past.reshape(-1, size, _PERIOD), frames[:, -_PERIOD:].swapaxes(1, 2)]
        stack = np.concatenate(rows, 1) * np.sqrt(self._weights[bins, None])
        covariance = self._covariance[bins]
        covariance *= self._turns.kept
        covariance += stack[:, :size] @ adjoint(stack)
        drawn = covariance.copy()
        blocks = drawn[:, :, :size].reshape(-1, self._taps, channels, self._taps, channels)
        own = np.einsum("ftmtn->ftmn", blocks)
        own += own.mean(1, keepdims=True) * (self._prior / np.float32(count))[:, None, None]
        self._filter[bins] = prediction_filter(drawn, channels, _LOADING + _YOUNG_LOADING / count)

    def forget(self, share: float) -> None:
        self._covariance *= self._turns.forget(share)
