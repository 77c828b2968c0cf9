"""Learning to tell a room's decay from speech alone."""

import numpy as np

from frontend.dereverb.decay import RT60_KNOTS, RoomDecay
from frontend.dereverb.envelope import anechoic
from frontend.errors import FrontendError
from frontend.signal.bands import triangles

_RIDGE = 1e-3


def fit_room_decay(
    statistics: np.ndarray, rt60s: np.ndarray, envelopes: np.ndarray, envelope_rt60s: np.ndarray
) -> RoomDecay:
    """A ridge regression from `decay_statistics` to RT60, and the mean frontal envelope by RT60."""
    shares = triangles(envelope_rt60s, RT60_KNOTS)[:, 1:]
    if not shares.any(0).all():
        raise FrontendError(f"a blind model needs rooms whose rt60 covers 0 to {RT60_KNOTS[-1]} s")
    penalty = _RIDGE * len(rt60s) * np.diag(np.arange(statistics.shape[1]) > 0)
    regression = np.linalg.solve(statistics.T @ statistics + penalty, statistics.T @ rt60s)
    means = np.tensordot((shares / shares.sum(0)).T, envelopes, 1)
    return RoomDecay(np.concatenate([anechoic()[None], means]), regression)
