"""An array from the impulse responses in a SOFA file (AES69)."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft

from frontend.errors import FrontendError, naming
from frontend.spatial.geometry import MicrophoneArray, unit_vectors
from frontend.spatial.measured import MAX_VALUES, MeasuredArray, horizontal_ring

log = logging.getLogger(__name__)

_DIRECT_SOUND = (-0.002, -0.001, 0.004, 0.008)
"""Seconds from the first arrival at which a window opens, is open, starts to close and is shut."""
_PADDED = 0.064


def _points(file: Any, name: str, typed: str | None = None) -> np.ndarray:
    """`(n, xyz)`. `typed` names the variable whose coordinate system this one shares."""
    values = file[name][()]
    values = values[:, :, 0] if values.ndim == 3 else values
    if np.bytes_(file[typed or name].attrs.get("Type", "cartesian")).lower() == b"spherical":
        return unit_vectors(values[:, 0], values[:, 1]) * values[:, 2:]
    return values


def _sources(file: Any) -> np.ndarray:
    """The sources as the listener sees them: in some sets it is the listener who turns."""
    offsets = _points(file, "SourcePosition") - _points(file, "ListenerPosition")
    ahead = _points(file, "ListenerView") if "ListenerView" in file else np.eye(3)[:1]
    up = _points(file, "ListenerUp", "ListenerView") if "ListenerUp" in file else np.eye(3)[2:]
    left = np.cross(up, ahead)
    axes = (ahead, left, np.cross(ahead, left))
    seen = [(offsets * axis).sum(1) / np.linalg.norm(axis, axis=1) for axis in axes]
    return np.stack(np.broadcast_arrays(*seen), 1)


def _direct_spectra(responses: Iterable[np.ndarray], delays: np.ndarray, rate: float) -> np.ndarray:
    """`(freq, direction, microphone)`, without the room in which they may have been measured."""
    size = 2 * round(_PADDED * rate / 2)
    spectra = []
    for response, delay in zip(responses, delays, strict=True):
        loudest = np.abs(response).max(0)
        arrival = int(np.argmax(loudest >= 0.25 * loudest.max()))
        start = max(0, arrival + round(_DIRECT_SOUND[0] * rate))
        piece = response[:, start : start + size]
        times = (start - arrival + np.arange(piece.shape[1])) / rate
        spectrum = fft.rfft(piece * np.interp(times, _DIRECT_SOUND, (0, 1, 1, 0)), size)
        spectra.append(spectrum * np.exp(-2j * np.pi * np.outer(delay, fft.rfftfreq(size))))
    return np.array(spectra).transpose(2, 0, 1)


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


def read_sofa(path: Path) -> MeasuredArray:
    import h5py  # Slow to import.

    with naming(path):
        try:
            with h5py.File(path) as file:
                count, microphones, length = file["Data.IR"].shape
                chosen, azimuths = horizontal_ring(np.broadcast_to(_sources(file), (count, 3)))
                if microphones * length > MAX_VALUES:
                    raise FrontendError("the responses are too long")
                rate = float(np.ravel(file["Data.SamplingRate"])[0])
                if not 4000 <= rate <= 384000:
                    raise FrontendError(f"the sampling rate is {rate:g} Hz")
                delays = np.broadcast_to(file.get("Data.Delay", 0.0), (count, microphones))
                responses = (file["Data.IR"][k] for k in chosen)
                spectra = _direct_spectra(responses, delays[chosen], rate)
                receivers = _points(file, "ReceiverPosition")
        except (OSError, KeyError, ValueError, IndexError) as error:
            raise FrontendError(f"not a SOFA file of impulse responses ({error})") from error
        array = MeasuredArray.of(np.linspace(0, rate / 2, len(spectra)), azimuths, spectra)
    if _is_mirrored(array, receivers):
        log.warning(
            "%s: its delays suggest that its azimuths run clockwise; they are used as labelled",
            path,
        )
    return array
