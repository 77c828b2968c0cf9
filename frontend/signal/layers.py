"""What the small networks share. They run on numpy arrays, and on torch tensors for training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Self

import numpy as np

from frontend.signal.compute import Tensor, namespace


def later(x: Tensor, step: int) -> Tensor:
    """Activations at the time `step` on, or zeros past either end."""
    xp, before, after = namespace(x), x[..., :step, :, :], x[..., step:, :, :]
    parts = [after, xp.zeros_like(before)] if step > 0 else [xp.zeros_like(after), before]
    return xp.concatenate(parts, -3)


@dataclass(frozen=True)
class Layers:
    """`dense(name, x, width)` is the affine layer of that name, on the last axis of `x`.

    Activations are `(..., time, place, unit)`, where a place is an azimuth or a frequency range.
    """

    xp: ModuleType
    dense: Callable[[str, Tensor, int], Tensor]

    @classmethod
    def of(cls, parameters: Mapping[str, Tensor]) -> Self:
        def dense(name: str, x: Tensor, width: int) -> Tensor:
            y = cls._product(x.reshape(-1, x.shape[-1]), parameters[f"{name}.weight"])
            y += parameters[f"{name}.bias"]
            return y.reshape(*x.shape[:-1], width)

        return cls(namespace(next(iter(parameters.values()))), dense)

    @staticmethod
    def _product(x: Tensor, weight: Tensor) -> Tensor:
        return x @ weight.T

    def _rectified(self, x: Tensor) -> Tensor:
        # numpy clips three times as fast with both bounds as with one.
        return x.clip(0, np.inf) if self.xp is np else x.relu()

    def _hidden(self, name: str, x: Tensor, width: int, offset: Tensor = None) -> Tensor:
        y = self.dense(name, x, width)
        return self._rectified(y if offset is None else y + offset[..., None, :])
