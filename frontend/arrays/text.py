"""An array as a text file."""

import unicodedata
from pathlib import Path

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.files import parse_number, read_lines
from frontend.spatial.geometry import MicrophoneArray


def read_positions(path: Path) -> MicrophoneArray:
    """One `x y z` line a microphone, in metres; `#` starts a comment."""
    positions = []
    for where, line in read_lines(path):
        if fields := unicodedata.normalize("NFKC", line).partition("#")[0].split():
            positions.append([parse_number(own.removesuffix(",")) for own in fields])
            if len(fields) != 3 or not np.isfinite(positions[-1]).all():
                raise FrontendError(f"{where}: expected a finite `x y z`, such as 0.05 -0.02 0")
    with naming(path):
        return MicrophoneArray(np.array(positions))
