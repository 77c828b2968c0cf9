"""Joining each block's azimuths into tracks, one for each talker."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from frontend.spatial.geometry import turn

Heard = dict[int, float]
"""One block's azimuths by track, strongest first."""

_GATE = 22.0
_FOLLOWING = 0.6
_SHORTEST = 3
_SMOOTHING = 4


class Linker:
    """Each azimuth joins the nearest free track, or starts one. `places` says where each is."""

    def __init__(self) -> None:
        self.places: dict[int, float] = {}
        self._numbers = count()

    def __call__(self, azimuths: Sequence[float]) -> Heard:
        tracks, owners = list(self.places), dict[int, int]()
        gaps = np.abs(turn(np.array(azimuths)[:, None], np.array(list(self.places.values()))))
        for k, j in zip(*np.unravel_index(gaps.argsort(None), gaps.shape), strict=True):
            if gaps[k, j] <= _GATE and k not in owners and tracks[j] not in owners.values():
                track = owners[int(k)] = tracks[j]
                self.places[track] += _FOLLOWING * float(turn(self.places[track], azimuths[k]))
        for k, azimuth in enumerate(azimuths):
            if k not in owners:
                owners[k] = next(self._numbers)
                self.places[owners[k]] = azimuth
        return {owners[k]: azimuth for k, azimuth in enumerate(azimuths)}


def link(blocks: Sequence[Sequence[float]]) -> list[Heard]:
    """A track outlasts any pause, so a talker who stays put keeps their number.

    One that never gathers `_SHORTEST` blocks is a stray echo, unless it is all that there is.
    """
    linked = list(map(Linker(), blocks))
    lengths = Counter(track for heard in linked for track in heard)
    least = min(_SHORTEST, max(lengths.values(), default=0))
    kept = [track for track, length in lengths.items() if length >= least]
    numbers = {track: number for number, track in enumerate(kept)}
    return [{numbers[t]: a for t, a in heard.items() if t in numbers} for heard in linked]


@dataclass(frozen=True)
class Track:
    """`active` says in which blocks the talker speaks. `path` has an azimuth for every block."""

    number: int
    active: np.ndarray
    path: np.ndarray


def tracks_of(blocks: Sequence[Heard]) -> list[Track]:
    """The talker who speaks most comes first. Paths are smoothed, and do not wrap at 360."""
    tracks = []
    for number, _ in Counter(track for heard in blocks for track in heard).most_common():
        active = np.array([number in heard for heard in blocks])
        found = np.unwrap([heard[number] for heard in blocks if number in heard], period=360)
        smooth = [
            np.median(found[max(0, k - _SMOOTHING) : k + _SMOOTHING + 1]) for k in range(len(found))
        ]
        tracks.append(
            Track(number, active, np.interp(range(len(blocks)), np.flatnonzero(active), smooth))
        )
    return tracks
