"""The localiser's layers.

All weights are shared across directions, so the network turns with the array and never learns one
geometry.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frontend.signal.compute import Tensor
from frontend.signal.layers import Layers, later

CONTEXT = 15
"""Blocks on either side that `in_context` hears."""

_WIDTH, _CONTEXT_WIDTH, _BIN_WIDTH = 40, 24, 24


def relative_levels(powers: np.ndarray) -> np.ndarray:
    """`(block, 1)` log power below the loudest block nearby: an echo is quieter than its speech."""
    loudest = sliding_window_view(np.pad(powers, CONTEXT), 2 * CONTEXT + 1).max(1)
    shares: np.ndarray = powers / np.where(loudest > 0, loudest, 1) + 1e-5
    return np.log(shares).astype(np.float32)[:, None] / 4


class Network(Layers):
    @staticmethod
    def _product(x: Tensor, weight: Tensor) -> Tensor:
        """For layers as narrow as these, this order is the faster one."""
        return (weight @ x.T).T

    def _around(self, x: Tensor, step: int) -> list[Tensor]:
        return [self.xp.roll(x, -step, -2), x, self.xp.roll(x, step, -2)]

    def _pooled(self, x: Tensor) -> Tensor:
        return self.xp.concatenate([x.mean(-2), ((x * x).mean(-2) + 1e-4) ** 0.5], -1)

    def directness(self, cues: Tensor) -> Tensor:
        """The logit of each bin's share of direct sound, from its cues on the last axis."""
        return self.dense("bin.1", self._hidden("bin.0", cues, _BIN_WIDTH), 1)[..., 0]

    def weigh(self, cues: np.ndarray) -> np.ndarray:
        """What `Scanner.images` asks for."""
        logits = self.directness(cues.reshape(len(cues), -1).T)
        return (0.5 + 0.5 * np.tanh(logits / 2)).reshape(cues.shape[1:]) + 1e-3

    def alone(self, maps: Tensor, summaries: Tensor) -> Tensor:
        """`(..., block, azimuth, unit)` from each block's own images."""
        summary = self.dense("summary.1", self._hidden("summary.0", summaries, 64), _WIDTH)
        x = self._hidden("image", maps, _WIDTH, summary)
        for k, step in enumerate((1, 2, 5, 1)):
            whole = self.dense(f"alone.{k}.whole", self._pooled(x), _WIDTH)
            nearby = self.xp.concatenate(self._around(x, step), -1)
            x = x + self._hidden(f"alone.{k}", nearby, _WIDTH, whole)
        return x

    def in_context(self, alone: Tensor, levels: Tensor) -> Tensor:
        """The same, from `CONTEXT` blocks on either side too."""
        level = self.dense("context.level", levels, _CONTEXT_WIDTH)
        x = self._hidden("context", alone, _CONTEXT_WIDTH, level)
        for k, step in enumerate((1, 3, 7, 3, 1)):
            whole = self.dense(f"context.{k}.whole", self._pooled(x), _CONTEXT_WIDTH)
            nearby = [*self._around(x, 1), later(x, step), later(x, -step)]
            x = x + self._hidden(
                f"context.{k}", self.xp.concatenate(nearby, -1), _CONTEXT_WIDTH, whole
            )
        return x

    def verdict(self, name: str, x: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of a talker at each azimuth, and of a talker anywhere."""
        anywhere = self._hidden(f"{name}.anywhere.0", self._pooled(x), 16)
        return (
            self.dense(f"{name}.here", x, 1)[..., 0],
            self.dense(f"{name}.anywhere.1", anywhere, 1)[..., 0],
        )
