"""An array from what the user calls it: a preset's name or a text file."""

import unicodedata
from pathlib import Path

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.files import PathLike, read_lines
from frontend.spatial.geometry import PRESETS, MicrophoneArray


def load_array(array: PathLike | MicrophoneArray) -> MicrophoneArray:
    """A text file has one `x y z` line a microphone, in metres; `#` starts a comment."""
    if isinstance(array, MicrophoneArray):
        return array
    if str(array) in PRESETS:
        return PRESETS[str(array)]
    if not Path(array).is_file():
        raise FrontendError(f"{array}: neither a file nor an array preset ({', '.join(PRESETS)})")
    positions = []
    for where, line in read_lines(array):
        text = unicodedata.normalize("NFKC", line).replace("\u2212", "-").partition("#")[0]
        if text:
            try:
                x, y, z = (float(field.removesuffix(",")) for field in text.split())
            except ValueError as error:
                raise FrontendError(f"{where}: expected `x y z`, such as 0.05 -0.02 0") from error
            positions.append((x, y, z))
    with naming(array):
        return MicrophoneArray(np.array(positions))
