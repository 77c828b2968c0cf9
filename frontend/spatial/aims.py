"""Cutting a recording into stretches in which nobody moves, to point beams in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform
from frontend.spatial.geometry import Array
from frontend.spatial.images import BLOCKS_PER_SECOND
from frontend.spatial.srp import locate, onset_covariance
from frontend.spatial.tracking import Track

_MOVE = 12.0
_SHORTEST, _USUAL, _LONGEST = 3, 50, 70
"""Blocks in a stretch."""


@dataclass(frozen=True)
class Aim:
    """From `start` seconds on, these `talkers` (places in a list of tracks) speak from here.

    `active` is `(talker, block)`, for the blocks of this stretch.
    """

    start: float
    talkers: list[int]
    azimuths: np.ndarray
    elevations: np.ndarray
    active: np.ndarray


def steady_spans(
    paths: np.ndarray, move: float, shortest: int, usual: int, longest: int
) -> Iterator[slice]:
    """Runs of about the `usual` number of blocks, cut where any path has gone `move` degrees."""
    first, count = 0, paths.shape[1]
    while first < count:
        span = paths[:, first : first + (longest if count - first <= longest else usual)]
        moved = np.flatnonzero(abs(span - span[:, :1]).max(0) > move)
        length = max(shortest, int(moved[0])) if len(moved) else span.shape[1]
        length = count - first if count - first - length < shortest else length
        yield slice(first, first + length)
        first += length


def aim(samples: Waveform, stft: Stft, array: Array, tracks: Sequence[Track]) -> list[Aim]:
    """A talker counts in a stretch if they speak in it, or if nobody does and they speak most."""
    paths, active = np.array([t.path for t in tracks]), np.array([t.active for t in tracks])
    stretches = list(steady_spans(paths, _MOVE, _SHORTEST, _USUAL, _LONGEST))
    starts = [stretch.start / BLOCKS_PER_SECOND for stretch in stretches]
    aims = []
    for start, own, spectrum in zip(starts, stretches, stft.blocks(samples, starts), strict=True):
        margin = slice(max(0, own.start - _SHORTEST), own.stop + _SHORTEST)
        talkers = np.flatnonzero(active[:, margin].any(1)).tolist() or [0]
        covariance = onset_covariance([spectrum])
        found = [locate(covariance, array, stft, np.median(paths[k, own]) % 360) for k in talkers]
        azimuths, elevations = np.array(found).T
        aims.append(Aim(start, talkers, azimuths, elevations, active[talkers, own]))
    return aims
