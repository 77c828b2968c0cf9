"""An array as a text file."""

import unicodedata
from pathlib import Path

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.files import read_lines
from frontend.spatial.geometry import MicrophoneArray


def read_positions(path: Path) -> MicrophoneArray:
    """One `x y z` line a microphone, in metres; `#` starts a comment."""
    positions = []
    for where, line in read_lines(path):
        text = unicodedata.normalize("NFKC", line).replace("\u2212", "-").partition("#")[0]
        if text:
            try:
                x, y, z = (float(field.removesuffix(",")) for field in text.split())
            except ValueError as error:
                raise FrontendError(f"{where}: expected `x y z`, such as 0.05 -0.02 0") from error
            positions.append((x, y, z))
    with naming(path):
        return MicrophoneArray(np.array(positions))
