"""What a stage may know of other frames: all of a finished recording, or the past alone."""

import numpy as np

from frontend.signal.compute import Tensor, like, namespace
from frontend.signal.layers import later

_MEMORY = 250


class Whole:
    """In both classes `x` has its frames on axis -3, and `name` tells one signal from another."""

    def nearby(self, name: str, x: Tensor, step: int) -> list[Tensor]:
        return [later(x, -step), x, later(x, step)]

    def mean(self, name: str, x: Tensor) -> Tensor:
        return x.mean(-3)[..., None, :, :]


class Past:
    """Each call brings a signal's next frames. Means forget once they hold `_MEMORY` frames.

    While `holding` is set, as in a long pause, means stay as they are.
    """

    def __init__(self) -> None:
        self.holding = False
        self._frames: dict[str, Tensor] = {}
        self._sums: dict[str, tuple[Tensor, int]] = {}

    def nearby(self, name: str, x: Tensor, step: int) -> list[Tensor]:
        xp, count = namespace(x), x.shape[-3]
        if name not in self._frames:
            self._frames[name] = like(np.zeros((*x.shape[:-3], 2 * step, *x.shape[-2:])), x)
        known = xp.concatenate([self._frames[name], x], -3)
        self._frames[name] = known[..., count:, :, :]
        return [known[..., step : step + count, :, :], x, known[..., :count, :, :]]

    def mean(self, name: str, x: Tensor) -> Tensor:
        total, seen = self._sums.get(name, (0, 0))
        if self.holding and seen:
            return total / seen
        count = seen + x.shape[-3]
        if count == seen + 1:  # numpy's cumsum is slow along a short axis.
            means = (total + x) / count
        else:
            means = (total + x.cumsum(-3)) / like(np.arange(seen, count)[:, None, None] + 1, x)
        self._sums[name] = means[..., -1:, :, :] * min(count, _MEMORY), min(count, _MEMORY)
        return means


Context = Whole | Past
