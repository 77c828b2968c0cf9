"""Whom the live beam is on."""

from collections.abc import Sequence

import numpy as np

from frontend.spatial.geometry import Array, turn
from frontend.spatial.headings import APART, SPEAKING, beam_width
from frontend.spatial.tracking import Linker

_FADING = 0.8
"""For each block. A track's `share` of the speech is that of about the last second."""
_LEAST_SHARE, _LEAD, _FORGOTTEN = 0.3, 2.0, 1e-6


class Follower:
    """It stays with a talker until another has lately spoken twice as much."""

    def __init__(self, array: Array) -> None:
        self._array, self._link = array, Linker()
        self._shares: dict[int, float] = {}
        self._leader: int | None = None
        self._learned_at: float | None = None

    def __call__(self, azimuths: Sequence[float]) -> tuple[list[float], bool]:
        """From a block's talkers, the wanted one's azimuth and then the rivals', if there is one.

        The flag says that this talker is no longer where the beam was learned.
        """
        heard, places = self._link(azimuths), self._link.places
        shares = self._shares = {
            track: _FADING * self._shares.get(track, 0) + (1 - _FADING) * (track in heard)
            for track in places
        }
        own = 0.0 if self._leader is None else shares[self._leader]
        if heard and shares[best := max(heard, key=shares.__getitem__)] > max(
            _LEAST_SHARE, _LEAD * own
        ):
            self._leader = best
        for track, share in shares.items():
            if share < _FORGOTTEN and track != self._leader:
                del places[track]
        if self._leader is None:
            return [], False
        wanted = places[self._leader] % 360
        width, before = beam_width(self._array, wanted), self._learned_at
        if moved := before is None or abs(turn(before, wanted)) > max(APART, width):
            self._learned_at = wanted
        rivals = [
            place
            for track, place in places.items()
            if shares[track] > SPEAKING and np.abs(turn(wanted, place)) >= max(APART, width)
        ]
        return [wanted, *rivals], bool(moved) and before is not None
