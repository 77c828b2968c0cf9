"""An array from a HARK transfer function archive."""

import struct
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.spatial.measured import MAX_VALUES, MeasuredArray, horizontal_ring

_HEADER = struct.Struct("<32s32s3i")
_DEFAULT_RATE = 16000


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    info = archive.getinfo(f"transferFunction/{name}")
    if info.file_size > MAX_VALUES:
        raise ValueError(f"{name} is too large")
    return archive.read(info)


def _matrix(data: bytes) -> np.ndarray:
    magic, kind, dimensions, microphones, bins = _HEADER.unpack_from(data)
    if not magic.startswith(b"HARK") or not kind.startswith(b"complex") or dimensions != 2:
        raise ValueError("a .mat file is not a complex HARK matrix")
    return np.frombuffer(data, "<c8", microphones * bins, _HEADER.size).reshape(microphones, bins)


def read_hark(path: Path) -> MeasuredArray:
    """The localisation functions, which hold the direct sound. `microphones.xml` may be a dummy."""
    with naming(path):
        try:
            with zipfile.ZipFile(path) as archive:
                root = ElementTree.fromstring(_member(archive, "source.xml"))
                sources = root.findall("positions/position")
                points = np.array([[float(s.attrib[axis]) for axis in "xyz"] for s in sources])
                chosen, azimuths = horizontal_ring(points)
                names = [f"localization/tf{int(sources[k].attrib['id']):05}.mat" for k in chosen]
                responses = np.stack([_matrix(_member(archive, name)) for name in names])
            rate = float(root.findtext("config/samplingRate") or _DEFAULT_RATE)
        except (
            zipfile.BadZipFile,
            zlib.error,
            ElementTree.ParseError,
            struct.error,
            KeyError,
            ValueError,
        ) as error:
            raise FrontendError(f"not a whole HARK transfer function archive ({error})") from error
        frequencies = np.linspace(0, rate / 2, responses.shape[2])
        return MeasuredArray.of(frequencies, azimuths, responses.transpose(2, 0, 1))
