"""What a recording says about its own channels and its noise."""

from itertools import combinations

import numpy as np

from frontend.signal.bands import power
from frontend.signal.matrices import outer_sum
from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform, pieces

DEAD_CHANNEL_RATIO = 1e-4
"""A channel with less than this share of the strongest one's power is left out."""

_LEAST_SPEECH = 0.1


def live_channels(samples: Waveform, any_copy: bool = False) -> np.ndarray:
    """The indices of the channels that are neither dead nor a miswired copy of an earlier one.

    Microphones that are equally far from a simulated talker agree too. So, short of `any_copy`,
    a copy only counts as a fault if it is the only one, and three channels are left without it.
    """
    level = sum(
        (own.var(1, float) * own.shape[1] for own in pieces(samples)), np.zeros(len(samples))
    )
    alive = np.flatnonzero(level >= DEAD_CHANNEL_RATIO * level.max())
    copies = [
        k
        for j, k in combinations(alive, 2)
        if level[j] == level[k] and all(np.array_equal(*own) for own in pieces(samples[[j, k]]))
    ]
    faulty = any_copy or (len(copies) == 1 and len(alive) > 3)
    return np.setdiff1d(alive, copies) if faulty else alive


def relative_noise(noise: np.ndarray, samples: Waveform, stft: Stft) -> np.ndarray:
    """`(freq, channel, channel)` covariance of `noise`, over the power of all else in `samples`."""
    parts = (outer_sum(block).astype(complex) / noise.shape[1] for block in stft.blocks(noise))
    covariance = np.asarray(sum(parts))
    floor = np.einsum("fmm->f", covariance).real / len(noise)
    total = sum(power(block).mean(1).sum(1, float) for block in stft.blocks(samples))
    rest = np.maximum(total / samples.shape[1] - floor, _LEAST_SPEECH * floor)
    return covariance / np.where(rest > 0, rest, 1)[:, None, None]
