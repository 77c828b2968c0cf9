"""An array from what the user calls it: a preset's name or a file."""

from pathlib import Path

import numpy as np

from frontend.arrays.hark import read_hark
from frontend.arrays.odas import read_odas
from frontend.arrays.sofa import read_sofa
from frontend.arrays.text import read_positions
from frontend.errors import FrontendError
from frontend.files import PathLike
from frontend.spatial.geometry import PRESETS, Array, MicrophoneArray

_READERS = {".cfg": read_odas, ".zip": read_hark, ".sofa": read_sofa}


def load_array(array: PathLike | Array) -> Array:
    """A file's suffix names its format. Any that is not listed above means `x y z` lines."""
    if isinstance(array, Array):
        return array
    if str(array) in PRESETS:
        return PRESETS[str(array)]
    path = Path(array)
    if not path.is_file():
        raise FrontendError(f"{array}: neither a file nor an array preset ({', '.join(PRESETS)})")
    with np.errstate(all="ignore"):  # What overflows is then refused as not finite.
        return _READERS.get(path.suffix.lower(), read_positions)(path)


def load_positions(array: PathLike) -> MicrophoneArray:
    """An array that can be simulated, which measured responses cannot."""
    if not isinstance(loaded := load_array(array), MicrophoneArray):
        raise FrontendError(f"{array}: simulation needs the microphones' positions")
    return loaded
