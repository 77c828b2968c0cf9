"""Where the refined beam starts from, in each part of a stretch of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frontend.signal.stft import Stft
from frontend.spatial.aims import steady_spans
from frontend.spatial.geometry import Array, turn
from frontend.spatial.images import BLOCKS_PER_SECOND, block_count
from frontend.spatial.tracking import Track

APART = 25.0
_SHORTEST = 4
"""Blocks from which a beam is learned."""
SPEAKING = 0.2
"""The share of the blocks in which a talker must be heard, to count."""


@dataclass(frozen=True)
class Heading:
    """For these `frames`, the `azimuths` of the wanted talker and then of their rivals, if known.

    `vacant` says that the user asked for a direction from which nobody speaks.
    """

    frames: slice
    azimuths: Sequence[float] = ()
    vacant: bool = False


def beam_width(array: Array, azimuth: float) -> float:
    """Degrees off a beam at which half the power at 3 kHz is lost, up to 45."""
    offsets = np.arange(0.0, 46, 3)
    waves = array.steering(np.array([3000.0]), azimuth + np.stack([offsets, -offsets]), 0)[0]
    gains = np.abs(waves @ waves[0, 0].conj()).mean(0) ** 2
    return float(offsets[gains < gains[0] / 2].min(initial=offsets[-1]))


def headings(
    tracks: Sequence[Track], azimuth: float | None, array: Array, stft: Stft, span: range
) -> list[Heading]:
    """For a `span` of samples. The beam follows `azimuth`, or else the first track.

    Where that talker is silent throughout, it takes whoever speaks most. That may be the same
    person at another place, whom a beam that stayed put would cancel.
    """
    if not tracks:
        return [Heading(slice(None), [] if azimuth is None else [azimuth], azimuth is not None)]
    rate = stft.sampling_rate
    blocks = slice(span.start * BLOCKS_PER_SECOND // rate, block_count(span.stop, rate))
    paths = np.array([own.path[blocks] for own in tracks])
    active = np.array([own.active[blocks] for own in tracks])
    leader = 0 if active[0].mean() >= SPEAKING else active.sum(1).argmax()
    path = paths[leader] if azimuth is None else np.full(paths.shape[1], array.fold(azimuth))
    move = beam_width(array, np.median(path))
    parts = list(steady_spans(path[None], move, _SHORTEST, len(path), len(path)))
    starts = [round(part.start / BLOCKS_PER_SECOND / stft.shift) for part in parts]
    found = []
    for part, start, end in zip(parts, starts, [*starts[1:], None], strict=True):
        wanted, places = np.median(path[part]), np.median(paths[:, part], 1)
        near = np.abs(turn(wanted, places)) < max(APART, move)
        rivals = places[~near & (active[:, part].mean(1) >= SPEAKING)]
        vacant = azimuth is not None and not active[near, part].any()
        found.append(Heading(slice(start, end), [wanted, *rivals], vacant))
    return found
