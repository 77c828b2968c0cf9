"""Recordings too long to hold in memory, and working through them in stretches."""

import math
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
Process = Callable[[np.ndarray, int], np.ndarray]
"""Takes a stretch that is scaled to peak at 1, and the index of its first sample."""


def pieces(samples: Waveform) -> Iterator[np.ndarray]:
    """All of `samples`, a little at a time."""
    size = _PIECE // len(samples)
    return (samples[:, first : first + size] for first in range(0, samples.shape[1], size))


def equal_spans(length: int, longest: float) -> Iterator[tuple[int, int]]:
    return pairwise(np.linspace(0, length, math.ceil(length / longest) + 1).astype(int).tolist())


def _at_unit_peak(process: Process, samples: np.ndarray, first: int) -> np.ndarray:
    if not (peak := max(samples.max(), -samples.min())):
        return np.zeros((1, samples.shape[1]), np.float32)
    output = process(samples := samples / peak, first)
    loudest, level = np.linalg.norm(samples, axis=1).max(), np.linalg.norm(output)
    return output * (peak * (loudest / level) if level > loudest else peak)


def in_stretches(samples: Waveform, sampling_rate: int, process: Process) -> np.ndarray:
    """One channel, joined from `process` on equal stretches, and no louder than the input."""
    length = samples.shape[1]
    longest, margin, fade = (round(own * sampling_rate) for own in (_LONGEST, _MARGIN, _FADE))
    output, rising = np.zeros((1, length), np.float32), np.linspace(0, 1, fade, dtype=np.float32)
    for start, end in equal_spans(length, longest):
        first = max(0, start - margin)
        stretch = np.asarray(samples[:, first : end + margin])
        own = _at_unit_peak(process, stretch, first)[:, start - first :]
        if start:
            own[:, :fade] = rising * own[:, :fade] + (1 - rising) * output[:, start : start + fade]
        output[:, start : end + fade] = own[:, : end + fade - start]
    return output
