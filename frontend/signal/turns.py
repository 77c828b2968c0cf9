"""Spreading an adaptive filter's work evenly over the frames of live audio."""

from itertools import cycle, pairwise

import numpy as np


def push(history: np.ndarray, newest: np.ndarray) -> None:
    """Move `history` on by one along its second axis."""
    history[:, :-1] = history[:, 1:]
    history[:, -1] = newest


class Turns:
    """Each of some `parts` of the `bins` learns from the last `period` frames, once in that time.

    What it had learned fades over about `memory` frames. `count` is the frames that it holds.
    """

    def __init__(self, bins: int, period: int, parts: int, memory: int) -> None:
        edges = pairwise(np.linspace(0, bins, parts + 1).astype(int).tolist())
        turns = {(k + 1) * period // parts - 1: slice(*own) for k, own in enumerate(edges)}
        self._turns = cycle([turns.get(frame) for frame in range(period)])
        self._fading, self.count = 1 - 1 / memory, 0.0
        self.kept = self._fading**period

    def next(self) -> slice | None:
        """The bins whose turn this frame is, if it is anyone's."""
        self.count = self.count * self._fading + 1
        return next(self._turns)

    def forget(self, share: float) -> float:
        """The factor for all sums, so that they lose this `share`."""
        self.count *= 1 - share
        return 1 - share
