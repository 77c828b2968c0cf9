"""The refined beam for live audio: a frame gets the weights that the frames before it gave."""

from collections.abc import Sequence

import numpy as np

from frontend.signal.bands import power
from frontend.signal.matrices import loaded
from frontend.signal.turns import Turns, push
from frontend.spatial.geometry import Array
from frontend.spatial.refine import Bearings, covariances, refined_weights

_PERIOD, _PARTS, _MEMORY = 9, 3, 250
_HASTE = 5
"""The speech's covariance fades this many times as fast, so that a new talker soon takes over."""
_FLOOR = 0.5
"""A frame has at least this share of the input's power. A talker whom the beam cancels would
otherwise count as noise, and stay cancelled."""
_PRIOR = 1.0
"""Over the number of frames heard, this is the loading that keeps a young beam broad."""


class AdaptiveBeam:
    """Frames are `(freq, channel)`. `reference` is the channel whose phase the output has."""

    def __init__(self, frequencies: np.ndarray, channels: int, array: Array | None) -> None:
        self._frequencies, self._array, bins = frequencies, array, len(frequencies)
        self._turns = Turns(bins, _PERIOD, _PARTS, _MEMORY)
        self._frames = np.zeros((bins, _PERIOD, channels), np.complex64)
        self._variances = np.full((bins, _PERIOD), np.inf, np.float32)
        self._sums = np.zeros((2, bins, channels, channels), np.complex64)
        self._weights = np.full((bins, channels), 1 / channels, np.complex64)
        self._bearings: Bearings | None = None
        self.reference = 0

    def aim(self, azimuths: Sequence[float]) -> None:
        """At the first, and away from the rest."""
        assert self._array is not None
        self._bearings = Bearings.of(self._array, self._frequencies, azimuths)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        push(self._frames, frame)
        return np.einsum("fm,fm->f", self._weights, frame)

    def learn(self, variance: np.ndarray) -> None:
        """From the last frame, in which the wanted speech had this `(freq,)` power."""
        push(self._variances, variance)
        if (bins := self._turns.next()) is None:
            return
        kept, count = self._turns.kept, self._turns.count
        bearings = None if self._bearings is None else self._bearings[bins]
        frames = self._frames[bins].swapaxes(1, 2)
        variance = self._variances[bins].clip(_FLOOR * power(frames).mean(1))
        recent = covariances(frames, variance, bearings)
        speech, unwanted = self._sums[:, bins]
        speech[:], unwanted[:] = kept**_HASTE * speech + recent[0], kept * unwanted + recent[1]
        unwanted = loaded(unwanted, _PRIOR / count)
        self._weights[bins] = refined_weights(speech, unwanted, bearings, self.reference)[:, 0]

    def forget(self, share: float) -> None:
        self._sums *= self._turns.forget(share)
