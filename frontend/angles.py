"""Angles as users write them."""

import logging
import math
from typing import Final

from frontend.errors import FrontendError, naming
from frontend.files import PathLike, parse_number, read_table

log = logging.getLogger(__name__)

UNKNOWN: Final = "unknown"
"""In place of an angle: use the parameters for all angles, and make no estimate."""

FILE_NAME = r".*\.[A-Za-z]\w*(?=\s)|\S+"
"""The key of a table: only a file's name, with its suffix, may have spaces in it."""


def parse_angle(value: str | float) -> float:
    """Degrees in (-180, 180], so that `330`, `-30` and `-30.0` are one angle."""
    if not math.isfinite(angle := parse_number(str(value))):
        raise FrontendError(f"expected an angle in degrees, such as -30 or 22.5, not {value!r}")
    return round(180 - (180 - angle) % 360, 6)


def read_angles(path: PathLike) -> dict[str, float]:
    """Lines of `name degrees`."""
    angles = {}
    for key, (where, value) in read_table(path, key_pattern=FILE_NAME).items():
        with naming(where):
            angles[key] = parse_angle(value)
    if not angles:
        raise FrontendError(f"{path}: the file is empty; expected lines of `name degrees`")
    return angles


def log_unlabelled(count: int, total: int) -> None:
    if count:
        log.warning("%d of %d have no theta, so it is estimated", count, total)
