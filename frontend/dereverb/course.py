"""Theta over the length of a recording, and parameters that follow it smoothly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

STEP = 0.1
_SMOOTHING = np.array([1, 3, 4, 3, 1]) / 12


@dataclass(frozen=True, eq=False)
class Course:
    """`thetas` are `STEP` seconds apart from time 0, and NaN where unknown. The last one lasts."""

    thetas: np.ndarray

    @staticmethod
    def steady(theta: float | None) -> Course:
        return Course(np.array([theta], float))

    @property
    def is_steady(self) -> bool:
        return len(np.unique(self.thetas)) == 1

    def follow(
        self, parameters: Callable[[np.ndarray], np.ndarray], times: np.ndarray
    ) -> np.ndarray:
        """`(time, parameter)` at rising `times`; `parameters` gives those of several thetas.

        They are what is smoothed, rather than theta, so the way into a gap is smooth too.
        """
        reach = len(_SMOOTHING) // 2
        steps = np.arange(int(times[0] // STEP) - reach, int(times[-1] // STEP) + reach + 2)
        rough = parameters(self.thetas.take(steps, mode="clip"))
        columns = [
            np.interp(times, STEP * steps[reach:-reach], np.convolve(own, _SMOOTHING, "valid"))
            for own in rough.T
        ]
        return np.array(columns, np.float32).T
