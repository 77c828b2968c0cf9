"""An array from the impulse responses in a SOFA file (AES69)."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy import fft

from frontend.errors import FrontendError, naming
from frontend.spatial.geometry import MicrophoneArray, unit_vectors
from frontend.spatial.measured import (
    MAX_VALUES,
    MeasuredArray,
    check_spectra,
    checked_rate,
    horizontal_ring,
)

log = logging.getLogger(__name__)

_DIRECT_SOUND = (-0.002, -0.001, 0.004, 0.008)
"""Seconds from the first arrival at which a window opens, is open, starts to close and is shut."""
_PADDED = 0.064
_MAX_METADATA = 2**22
"""Values in any one variable of positions or delays."""
_MAX_SAMPLES = 2**29
"""In the responses that are used, which are read one direction at a time."""
_CHUNK_CACHE = 2**28
"""Bytes. One compressed chunk often spans every direction, and should be unpacked only once."""
_UP = np.array([[0.0, 0, 1]])


def _values(file: Any, name: str) -> np.ndarray:
    if file[name].size > _MAX_METADATA:
        raise FrontendError(f"{name} is too large")
    if file[name].dtype.kind not in "fiu":
        raise FrontendError(f"{name} does not hold real numbers")
    return np.asarray(file[name], float)


def _system(variable: Any) -> str:
    """Writers store the attribute as bytes, as text, or as a list of one text."""
    return str(np.ravel(variable.attrs.get("Type", "cartesian")).astype(str)[0]).strip().lower()


def _points(file: Any, name: str, typed: str | None = None) -> np.ndarray:
    """`(n, xyz)`. `typed` names the variable whose coordinate system this one shares."""
    values, system = _values(file, name), _system(file[typed or name])
    values = np.atleast_2d(values[:, :, 0] if values.ndim == 3 else values)
    if values.shape[1:] != (3,) or system not in ("cartesian", "spherical"):
        raise FrontendError(f"{name} must hold cartesian or spherical triples")
    if system == "spherical":
        return unit_vectors(values[:, 0], values[:, 1]) * values[:, 2:]
    return values


def _up(file: Any) -> np.ndarray:
    """The default of `0 0 1` means upward, even when it is left beside a spherical view."""
    if "ListenerUp" not in file or (_values(file, "ListenerUp") == _UP).all():
        return _UP
    return _points(file, "ListenerUp", "ListenerView")


def _receivers(file: Any) -> np.ndarray:
    """The channels of an Ambisonic signal have no positions."""
    if _system(file["ReceiverPosition"]) == "spherical harmonics":
        return np.empty((0, 3))
    return _points(file, "ReceiverPosition")


def _sources(file: Any) -> np.ndarray:
    """The sources as the listener sees them: in some sets it is the listener who turns."""
    offsets = _points(file, "SourcePosition") - _points(file, "ListenerPosition")
    ahead = _points(file, "ListenerView") if "ListenerView" in file else np.eye(3)[:1]
    left = np.cross(_up(file), ahead)
    axes = (ahead, left, np.cross(ahead, left))
    seen = [(offsets * axis).sum(1) / np.linalg.norm(axis, axis=1) for axis in axes]
    return np.stack(np.broadcast_arrays(*seen), 1)


def _direct_spectra(responses: Iterable[np.ndarray], delays: np.ndarray, rate: float) -> np.ndarray:
    """`(freq, direction, microphone)`, without the room in which they may have been measured."""
    size = 2 * round(_PADDED * rate / 2)
    check_spectra(len(delays), delays.shape[1], size // 2 + 1)
    spectra = np.empty((*delays.shape, size // 2 + 1), np.complex64)
    for k, (response, delay) in enumerate(zip(responses, delays, strict=True)):
        loudest = np.abs(response).max(0)
        arrival = int(np.argmax(loudest >= 0.25 * loudest.max()))
        start = max(0, arrival + round(_DIRECT_SOUND[0] * rate))
        piece = response[:, start : start + size]
        times = (start - arrival + np.arange(piece.shape[1])) / rate
        spectrum = fft.rfft(piece * np.interp(times, _DIRECT_SOUND, (0, 1, 1, 0)), size)
        spectra[k] = spectrum * np.exp(-2j * np.pi * np.outer(delay, fft.rfftfreq(size)))
    return spectra.transpose(2, 0, 1)


def _is_mirrored(array: MeasuredArray, receivers: np.ndarray) -> bool:
    if len(receivers) != len(array) or not 0 < np.ptp(receivers[:, :2], axis=0).max() < 1:
        return False
    frequencies, free = np.linspace(200, 1500, 14), MicrophoneArray(receivers)
    measured = array.steering(frequencies, array.azimuths, 0).conj()
    same, mirrored = (
        np.abs((measured * free.steering(frequencies, sign * array.azimuths, 0)).sum(2)).mean()
        for sign in (1, -1)
    )
    return bool(mirrored > 1.1 * same)


def _measured(file: Any) -> MeasuredArray:
    data = file.get("Data.IR")
    if data is None or data.ndim != 3 or data.dtype.kind not in "fiu":
        raise FrontendError(
            "expected impulse responses of one emitter in Data.IR, as measurement, receiver, sample"
        )
    count, microphones, length = data.shape
    if count * microphones > _MAX_METADATA or microphones * length > MAX_VALUES or not data.size:
        raise FrontendError("Data.IR is empty or too large")
    chosen, azimuths = horizontal_ring(np.broadcast_to(_sources(file), (count, 3)))
    if len(chosen) * microphones * length > _MAX_SAMPLES:
        raise FrontendError("the responses are too long")
    rates = _values(file, "Data.SamplingRate").ravel()
    rate = checked_rate(float(rates[0]))
    if (rates != rate).any():
        raise FrontendError("the responses differ in sampling rate")
    delays = _values(file, "Data.Delay") if "Data.Delay" in file else 0.0
    responses = (data[k].astype(float) for k in chosen)
    spectra = _direct_spectra(responses, np.broadcast_to(delays, data.shape[:2])[chosen], rate)
    return MeasuredArray.of(np.linspace(0, rate / 2, len(spectra)), azimuths, spectra)


def read_sofa(path: Path) -> MeasuredArray:
    import h5py  # Slow to import.

    with naming(path):
        try:
            with h5py.File(path, rdcc_nbytes=_CHUNK_CACHE) as file:
                array, receivers = _measured(file), _receivers(file)
        except (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError) as error:
            cause = " ".join(str(error).split())
            raise FrontendError(f"not a SOFA file of impulse responses ({cause})") from error
    if _is_mirrored(array, receivers):
        log.warning(
            "%s: its delays suggest that its azimuths run clockwise; they are used as labelled",
            path,
        )
    return array
