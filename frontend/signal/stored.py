"""Recordings too long to hold in memory, and working through them in stretches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

MOST_IN_MEMORY = 2**25
"""Samples over all channels: about four minutes of eight at 16 kHz."""

_PIECE = 2**22
_LONGEST, _MARGIN, _FADE = 16.0, 0.75, 0.05
"""Seconds: of a stretch, of what it hears on either side, and of the fade into the next."""


@dataclass(frozen=True)
class Stored:
    """Stands in for a waveform: the `rows` and the `span` of what `read(first, end)` gives.

    Indexing takes `[rows]` or `[:, first:end]`. The latter reads, if the result is small enough.
    """

    read: Callable[[int, int], np.ndarray]
    rows: np.ndarray
    span: range

    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.span)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            return replace(self, rows=self.rows[key])
        span: slice = key[1]
        part = replace(self, span=self.span[span])
        return part if len(part) * len(part.span) > MOST_IN_MEMORY else np.asarray(part)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.read(self.span.start, self.span.start + len(self.span))[self.rows]


Waveform = np.ndarray | Stored


def pieces(samples: Waveform) -> Iterator[np.ndarray]:
    """All of `samples`, a little at a time."""
    size = _PIECE // len(samples)
    return (samples[:, first : first + size] for first in range(0, samples.shape[1], size))


def no_louder(output: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """`output`, turned down if it has more energy than every channel of `samples`."""
    loudest, level = np.linalg.norm(samples, axis=1).max(), np.linalg.norm(output)
    return output * (loudest / level) if level > loudest else output


def in_stretches(
    samples: Waveform, sampling_rate: int, process: Callable[[np.ndarray, int], np.ndarray]
) -> np.ndarray:
    """One channel, joined from `process(stretch, its first sample)` on equal stretches."""
    length = samples.shape[1]
    longest, margin, fade = (round(own * sampling_rate) for own in (_LONGEST, _MARGIN, _FADE))
    edges = np.linspace(0, length, -(-length // longest) + 1).astype(int).tolist()
    output, rising = np.zeros((1, length), np.float32), np.linspace(0, 1, fade, dtype=np.float32)
    for start, end in pairwise(edges):
        first = max(0, start - margin)
        own = process(np.asarray(samples[:, first : end + margin]), first)[:, start - first :]
        if start:
            own[:, :fade] = rising * own[:, :fade] + (1 - rising) * output[:, start : start + fade]
        output[:, start : end + fade] = own[:, : end + fade - start]
    return output
