"""What `adapt` fits to a room and an array, on top of the learned stage."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from frontend.dereverb.estimator import band_centres
from frontend.signal.bands import BANDS, mel, triangles
from frontend.signal.compute import Tensor, like, namespace

UNTUNED = {name: np.zeros(BANDS, np.float32) for name in ("exponents", "levels")}
"""Both are stored as logarithms, in `BANDS` bands."""

_PLACES = mel(band_centres())
_SPREAD = triangles(_PLACES, np.linspace(_PLACES[0], _PLACES[-1], BANDS))


@dataclass(frozen=True)
class Tuning:
    """In each of the estimator's bands, its gains are raised to `exponents` and `levels` scale."""

    exponents: Tensor
    levels: Tensor

    @staticmethod
    def of(logs: Mapping[str, Tensor]) -> Tuning:
        return Tuning(*(namespace(logs[n]).exp(like(_SPREAD, logs[n]) @ logs[n]) for n in UNTUNED))
