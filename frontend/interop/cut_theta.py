"""The theta that a cut's labels give."""

from collections.abc import Iterator
from functools import lru_cache
from math import prod
from pathlib import Path

from lhotse.augmentation import Speed, Tempo
from lhotse.cut import Cut, MixedCut

from frontend.angles import UNKNOWN, parse_angle
from frontend.errors import FrontendError
from frontend.facing.reading import parse_theta, read_track
from frontend.facing.track import Theta, ThetaTrack, starting_at

TRACK = "theta_track"
_SLACK = 0.5
"""Seconds by which a track may outlast its recording, and still be taken to start with it."""


def labels(cut: Cut, name: str) -> list:
    values = [(supervision.custom or {}).get(name) for supervision in cut.supervisions]
    return [value for value in values if value is not None]


def without_track(custom: dict | None) -> dict:
    return {name: value for name, value in (custom or {}).items() if name != TRACK}


def on_cut(theta: Theta, cut: Cut) -> Theta:
    """A track moves from the clock of the cut's recording, as that was recorded, to the cut's."""
    if not isinstance(theta, ThetaTrack):
        return theta
    if isinstance(cut, MixedCut):
        first = cut.first_non_padding_track
        return starting_at(on_cut(theta, first.cut), -first.offset)
    if cut.recording.is_in_memory and theta.times.max(initial=0) > cut.recording.duration + _SLACK:
        raise FrontendError(
            "its track outlasts its audio, and Shar or move_to_memory() has lost where on the "
            "track that lies: dereverberate before that step"
        )
    steps = (
        own if isinstance(own, dict) else own.to_dict() for own in cut.recording.transforms or []
    )
    paces = (
        own["kwargs"]["factor"] for own in steps if own["name"] in (Speed.__name__, Tempo.__name__)
    )
    return theta.retimed(cut.start, prod(paces))


@lru_cache(maxsize=8)
def _read(path: str, modified: float | None) -> ThetaTrack:
    return read_track(path)


def _track(label: object) -> Theta:
    """Many cuts name one file, which is read once."""
    if isinstance(label, str | Path):
        return _read(
            str(path := Path(label).absolute()), path.stat().st_mtime if path.exists() else None
        )
    if not isinstance(label, dict):
        raise FrontendError(f"{TRACK} must be a CSV file's path, or a dict of times and angles")
    return parse_theta(label)


def _tracks(cut: Cut) -> Iterator[Theta]:
    if isinstance(cut, MixedCut):
        for part in cut.tracks:
            yield from (starting_at(own, -part.offset) for own in _tracks(part.cut))
    else:
        distinct = {str(own): own for own in labels(cut, TRACK)}
        yield from (on_cut(_track(own), cut) for own in distinct.values())


def cut_theta(cut: Cut) -> Theta:
    """A track, on the cut's clock, comes before an angle."""
    angles = (own if own == UNKNOWN else parse_angle(own) for own in labels(cut, "theta"))
    thetas = list(_tracks(cut)) or list(set(angles))
    if len(thetas) > 1:
        raise FrontendError(
            "its supervisions have different thetas; "
            "use trim_to_supervisions(keep_overlapping=False) first"
        )
    return thetas[0] if thetas else None
