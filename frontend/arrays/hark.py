"""An array from a HARK transfer function archive."""

import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.spatial.geometry import unit_vectors
from frontend.spatial.measured import MeasuredArray, check_spectra, checked_rate, horizontal_ring

_HEADER = struct.Struct("<32s32s3i")
_DEFAULT_RATE = 16000
_MAX_XML_BYTES = 2**24
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError)
_CONTENT_ERRORS = (ElementTree.ParseError, struct.error, LookupError, ValueError)


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """`zipfile` unpacks the other methods without regard to how many bytes were asked for."""
    info = archive.getinfo(f"transferFunction/{name}")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FrontendError(f"{name} must be stored or deflated")
    return archive.open(info)


def _source_list(archive: zipfile.ZipFile) -> ElementTree.Element:
    with _member(archive, "source.xml") as file:
        if len(text := file.read(_MAX_XML_BYTES)) == _MAX_XML_BYTES:
            raise FrontendError("source.xml is too large")
    return ElementTree.fromstring(text)


def _point(source: ElementTree.Element) -> np.ndarray:
    """A `position` is Cartesian or polar. Only its direction and its rank in distance matter."""
    if "azimuth" not in source.attrib:
        return np.array([float(source.attrib[axis]) for axis in "xyz"])
    direction = unit_vectors(float(source.attrib["azimuth"]), float(source.attrib["elevation"]))
    return direction * float(source.attrib["radius"])


def _matrix(archive: zipfile.ZipFile, number: int, directions: int) -> np.ndarray:
    with _member(archive, f"localization/tf{number:05}.mat") as file:
        magic, kind, dimensions, microphones, bins = _HEADER.unpack(file.read(_HEADER.size))
        if not magic.startswith(b"HARK") or not kind.startswith(b"complex") or dimensions != 2:
            raise ValueError("a .mat file is not a complex HARK matrix")
        check_spectra(directions, microphones, bins)
        data = file.read(8 * microphones * bins + 1)  # Reaching the end checks the CRC.
    return np.frombuffer(data, "<c8").reshape(microphones, bins)


def read_hark(path: Path) -> MeasuredArray:
    """The localisation functions, which hold the direct sound. `microphones.xml` may be a dummy."""
    with naming(path):
        try:
            with zipfile.ZipFile(path) as archive:
                root = _source_list(archive)
                sources = root.findall("positions/position")
                chosen, azimuths = horizontal_ring(np.array([_point(s) for s in sources]))
                numbers = [int(sources[k].attrib["id"]) for k in chosen]
                responses = np.stack([_matrix(archive, n, len(chosen)) for n in numbers])
            rate = float(root.findtext("config/samplingRate") or 0) or _DEFAULT_RATE
        except (*_ZIP_ERRORS, *_CONTENT_ERRORS) as error:
            raise FrontendError(f"not a whole HARK transfer function archive ({error})") from error
        frequencies = np.linspace(0, checked_rate(rate) / 2, responses.shape[2])
        return MeasuredArray.of(frequencies, azimuths, responses.transpose(2, 0, 1))
