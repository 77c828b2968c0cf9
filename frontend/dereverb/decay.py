"""The room's envelope at theta 0: known beforehand, or chosen by the decay heard in the speech."""

from dataclasses import dataclass

import numpy as np

from frontend.signal.bands import band_power, triangles
from frontend.signal.stft import Stft

RT60_KNOTS = np.array([0.25, 0.45, 0.7, 0.95, 1.2])
"""A blind room has an envelope for each. The first has no reflections, so dry speech is kept."""

_GROUPS = (slice(1, 3), slice(3, 6))
"""Bands from about 300 Hz to 3.5 kHz, which telephone speech has too."""
_LAGS = (4, 8, 16)
_QUANTILES = (0.5, 0.85, 0.97)
_LOUD_RANGE = 20
_FLOOR = 10 ** (-45 / 10)
_SHORTEST = 40

STATISTICS = 1 + 2 * len(_GROUPS) * len(_LAGS) * len(_QUANTILES)


def decay_statistics(samples: np.ndarray, stft: Stft) -> np.ndarray:
    """How far the level falls soon after loud frames: reverberation limits the steepest falls.

    All are zero for silence, and for audio too short to decay in.
    """
    power = band_power(samples, stft)
    top = np.quantile(power[_GROUPS[0].start : _GROUPS[-1].stop], 0.98, axis=1, keepdims=True)
    if power.shape[1] < _SHORTEST or not top.all():
        return np.zeros(STATISTICS)
    falls: list[float] = []
    for group in _GROUPS:
        level = 10 * np.log10(
            power[group] / np.quantile(power[group], 0.98, axis=1, keepdims=True) + _FLOOR
        )
        for lag in _LAGS:
            loud = level[:, :-lag] > -_LOUD_RANGE
            if not loud.any():
                return np.zeros(STATISTICS)
            falls.extend(np.quantile((level[:, :-lag] - level[:, lag:])[loud], _QUANTILES))
    return np.concatenate([[1], np.divide(falls, 10), np.log(np.maximum(falls, 1))])


@dataclass(frozen=True, eq=False)
class RoomDecay:
    """One of `envelopes` if the room is known, or one for each of `RT60_KNOTS` if it is not.

    `regression` maps `decay_statistics` to RT60, and is empty for a known room.
    """

    envelopes: np.ndarray
    regression: np.ndarray

    @staticmethod
    def known(envelope: np.ndarray) -> RoomDecay:
        return RoomDecay(envelope[None], np.zeros(0))

    def rt60(self, samples: np.ndarray, stft: Stft) -> float:
        return float(self.regression @ decay_statistics(samples, stft))

    def envelope(self, samples: np.ndarray, stft: Stft) -> np.ndarray:
        if not self.regression.size:
            return self.envelopes[0]
        shares = triangles(np.array([self.rt60(samples, stft)]), RT60_KNOTS)[0]
        return np.tensordot(shares, self.envelopes, 1)
