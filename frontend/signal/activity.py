"""Telling sound that comes and goes, as speech does, from steady noise."""

import numpy as np

_RANGES, _BINS = 8, 14
_LEAST_RISE = 3.5


def loudness(powers: np.ndarray) -> np.ndarray:
    """Each frame's mean level in dB, over ranges of the lower bins of `(freq, frame)` powers."""
    ranges = powers[4 : 4 + _RANGES * _BINS].reshape(_RANGES, _BINS, powers.shape[1]).sum(1)
    return 10 * np.log10(ranges + 1e-30).mean(0)


def fluctuates(levels: np.ndarray) -> bool:
    """Whether the `loudness` of some frame stands out from that of the quieter ones."""
    ordered = np.sort(levels)
    return bool(len(ordered) and ordered[-1] - ordered[len(ordered) // 4] > _LEAST_RISE)
