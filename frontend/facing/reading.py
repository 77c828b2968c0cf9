"""Theta as users give it: an angle, a track in CSV, or a file or folder of either."""

import csv
import logging
import math
import re
import unicodedata
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path

from frontend.angles import UNKNOWN, parse_angle, read_angles
from frontend.errors import FrontendError, naming
from frontend.facing.track import Theta, ThetaTrack
from frontend.files import PathLike, parse_number, read_lines

log = logging.getLogger(__name__)

MAX_TRACK_BYTES = 2**28

_LOST = ("", "-", "nan", "na", "n/a", "none", "null", UNKNOWN)
_NAMES = {"time", "t", "timestamp", "sec", "seconds"}, {"theta", "angle", "yaw", "deg", "degrees"}
_SECONDS = {"s", "sec", "seconds"}
_OTHER_UNITS = {"ms", "msec", "millis", "milliseconds", "us", "ns", "frame", "rad", "radians"}
_MANY_ROWS, _WIDEST_SPACING = 10, 8


def reported_angle(text: str) -> float | None:
    """What a tracker says: an angle, or None if it has lost the face."""
    return None if text.strip().lower() in _LOST else parse_angle(text)


def _rows(path: PathLike) -> list[tuple[str, list[str]]]:
    """Where semicolons or tabs part the fields, a comma is a decimal point."""
    if Path(path).is_file() and Path(path).stat().st_size > MAX_TRACK_BYTES:
        raise FrontendError(f"{path}: over {MAX_TRACK_BYTES >> 20} MB; thin it to 10 rows a second")
    lines = [(where, unicodedata.normalize("NFKC", line)) for where, line in read_lines(path)]
    filled = (own for own in lines if own[1].strip(",;"))
    lines = list(dropwhile(lambda own: own[1].startswith(("#", "sep=")), filled))
    if not lines:
        raise FrontendError(f"{path}: the file is empty; expected rows of `seconds,degrees`")
    delimiter, rows = next((own for own in ";\t" if own in lines[0][1]), ","), []
    for where, line in lines:
        try:
            fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise FrontendError(f"{where}: not CSV ({error})") from error
        rows.append((where, [own if delimiter == "," else own.replace(",", ".") for own in fields]))
    return rows


def _columns(names: list[set[str]]) -> list[int]:
    """Where the time and the angle are, by the words in each column's name."""
    found = [[k for k, own in enumerate(names) if own & wanted] for wanted in _NAMES]
    if all(len(own) == 1 for own in found) and found[0] != found[1]:
        columns = [own[0] for own in found]
    elif len(names) == 2:
        columns = [1, 0] if found[0] == [1] or found[1] == [0] else [0, 1]
    else:
        raise FrontendError(
            "expected `seconds,degrees`, or a header with one `time` and one `theta`"
        )
    if units := (names[columns[0]] | names[columns[1]]) & _OTHER_UNITS:
        raise FrontendError(f"times must be seconds and angles degrees, not {min(units)}")
    return columns


def read_track(path: PathLike) -> ThetaTrack:
    """From CSV: rows of time and angle, under a header if there are other columns too."""
    rows, times, angles = _rows(path), list[float](), []
    where, first = rows[0]
    headed = not re.match(r"\W*\d", first[0])
    names = [set(re.findall("[a-z]+", own.lower()) if headed else ()) for own in first]
    with naming(where):
        time, angle = _columns(names)
    for where, fields in rows[headed:]:
        with naming(where):
            if len(fields) > len(first):
                raise FrontendError(f"{len(fields)} fields, where the first row has {len(first)}")
            fields += [""] * (len(first) - len(fields))
            if not math.isfinite(seconds := parse_number(fields[time])):
                raise FrontendError(f"expected a time in seconds, not {fields[time]!r}")
            if times and seconds < times[-1]:
                raise FrontendError("the time is earlier than in the row before")
            times.append(seconds)
            angles.append(reported_angle(fields[angle]))
    with naming(path):
        if not times:
            raise FrontendError("there are no rows under the header")
        track = ThetaTrack(times, angles)
        if (
            len(set(times)) >= _MANY_ROWS
            and track.spacing >= _WIDEST_SPACING
            and not names[time] & _SECONDS
        ):
            raise FrontendError(
                f"the rows are {track.spacing:g} apart, which looks like milliseconds: "
                "give seconds or, if these are, name the column `seconds` in a header"
            )
    if not len(track.times):
        log.warning("%s: no row has an angle, so theta is estimated throughout", path)
    return track


def _is_track(name: object) -> bool:
    return str(name).lower().endswith(".csv")


def parse_theta(value: object) -> Theta:
    """From an angle, `unknown`, None, a track, what its `to_dict` gave, or its CSV file."""
    if value is None or isinstance(value, ThetaTrack):
        return value
    if isinstance(value, Mapping) and value.keys() - {"spacing"} == {"times", "angles"}:
        return ThetaTrack(**value)
    if isinstance(value, list | tuple | Mapping) or getattr(value, "ndim", False):
        raise FrontendError("for several thetas, give a ThetaTrack(times, angles)")
    if _is_track(value):
        return read_track(str(value))
    return UNKNOWN if str(value) == UNKNOWN else parse_angle(str(value))


def theta_option(text: str) -> Theta | dict[str, Theta]:
    """What `--theta` gives for everything, or for each name in a file or a folder of tracks."""
    if (path := Path(text)).is_dir() and text:
        names = (own.relative_to(path) for own in path.rglob("[!.]*") if _is_track(own))
        if not (tracks := {str(own.with_suffix("")): path / own for own in names}):
            raise FrontendError(f"{path}: there is no .csv file here")
        return {name: read_track(own) for name, own in tracks.items()}
    if _is_track(text):
        return read_track(text)
    if path.is_file():
        return {**read_angles(text)}
    with naming("--theta names no file"):
        return parse_theta(text)
