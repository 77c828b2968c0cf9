"""Impulse responses of a shoebox room for a directional source, from image sources."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
from scipy import fft, signal, sparse

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import triangles
from frontend.simulation.directivity import Directivity
from frontend.simulation.images import image_sources
from frontend.spatial.geometry import SPEED_OF_SOUND

LEAD = 128
"""Samples in every response before the direct sound reaches the centre of the array."""

_MAX_ORDER = 100
_OVERSAMPLING = 4
_HIGH_PASS = 50.0
_CALIBRATION_ROUNDS = 4
_MIDDLE = signal.butter(3, (355, 2840), "bandpass", fs=SAMPLING_RATE, output="sos")


@dataclass(frozen=True)
class Room:
    """`rt60` holds at 1 kHz and changes as `frequency ** -tilt`. At 0 there are no reflections."""

    size: np.ndarray
    rt60: float
    tilt: float = 0.0

    @property
    def mean_free_path(self) -> float:
        return float(2 / np.sum(1 / self.size))


def measure_rt60(response: np.ndarray) -> float:
    """Schroeder's T30 over the octaves from 500 Hz to 2 kHz: the decay from -5 to -35 dB."""
    remaining = np.cumsum(signal.sosfilt(_MIDDLE, response)[::-1] ** 2)[::-1]
    level = 10 * np.log10(remaining / remaining[0] + 1e-30)
    inside = np.flatnonzero((level <= -5) & (level >= -35))
    if len(inside) < 2 or np.ptp(level[inside]) == 0:
        return 0.0
    times = (inside - inside.mean()) / SAMPLING_RATE
    return float(-60 * (times @ times) / (times @ level[inside]))


def impulse_responses(
    room: Room,
    source: np.ndarray,
    microphones: np.ndarray,
    directivity: Directivity,
    thetas: Sequence[float],
    rng: np.random.Generator,
    duration: float | None = None,
    radius: float = 0.0,
) -> np.ndarray:
    """`(theta, microphone, sample)` responses, all on one scale: unit gain ahead at 1 m.

    At theta 0 the source faces the microphones' centre; positive angles turn it to its left. The
    sound comes from `radius` metres ahead of the source, as a mouth is ahead of the neck.
    """
    centre = microphones.mean(0)
    direct = np.linalg.norm(centre - source)
    duration = duration or 1.1 * room.rt60 + 0.05
    reach = direct + SPEED_OF_SOUND * duration
    order = int(np.ceil(min(SPEED_OF_SOUND * room.rt60, reach) / room.mean_free_path))
    images = image_sources(room.size, source, centre, reach, min(_MAX_ORDER, order), rng)
    rays = centre - images.positions
    distance = np.linalg.norm(rays, axis=1)
    rays *= images.mirrors / distance[:, None]

    length = fft.next_fast_len(int(duration * SAMPLING_RATE) + 4 * LEAD, real=True)
    filters = _band_filters(tuple(directivity.frequencies), length)

    def facing(theta: float) -> np.ndarray:
        x, y, z = rays[0]
        cos, sin = np.cos(np.radians(theta)), np.sin(np.radians(theta))
        return np.array([x * cos - y * sin, x * sin + y * cos, z])

    @cache
    def radiated(theta: float) -> np.ndarray:
        off_axis = np.degrees(np.arccos(np.clip(rays @ facing(theta), -1, 1)))
        return directivity.gains(off_axis) * images.weights[:, None]

    def pulses_at(point: np.ndarray, ahead: np.ndarray | float = 0.0) -> sparse.csc_array:
        paths = images.positions + images.mirrors * ahead - point
        lengths = np.sqrt(np.einsum("ix,ix->i", paths, paths))
        arrivals = LEAD + (lengths - direct) / SPEED_OF_SOUND * SAMPLING_RATE
        return _pulse_matrix(arrivals, 1 / lengths, length)

    def render(
        angles: Sequence[float], loss: float, pulses: Iterable[sparse.csc_array]
    ) -> np.ndarray:
        losses = loss * (directivity.frequencies / 1000) ** room.tilt
        damping = np.exp(-np.outer(np.arange(images.orders[-1] + 1), losses), dtype=np.float32)
        damping = damping.take(images.orders, 0)
        amplitudes = np.concatenate([radiated(own) * damping for own in angles], axis=1)
        responses = []
        for own in pulses:
            spectra = fft.rfft(own @ amplitudes, axis=0)[: len(filters)]
            spectra = spectra.reshape(len(filters), len(angles), -1)
            responses.append(fft.irfft(np.einsum("ftb,fb->tf", spectra, filters), length))
        return np.stack(responses, axis=1)

    loss = 0.0
    if len(distance) > 1:
        # Nepers a reflection. The formula for a diffuse field is far off in a shoebox, so it is
        # only the first guess, corrected by the decay that comes out.
        loss = np.log(1000) * room.mean_free_path / (SPEED_OF_SOUND * room.rt60)
        central = [pulses_at(centre)]
        for _ in range(_CALIBRATION_ROUNDS if duration > room.rt60 else 0):
            measured = measure_rt60(render([0], loss, central)[0, 0])
            loss *= np.clip(measured / room.rt60, 0.7, 1.4)
    if radius:
        turns = [(t, partial(pulses_at, ahead=radius * facing(t))) for t in thetas]
        return np.concatenate([render([t], loss, map(own, microphones)) for t, own in turns])
    return render(thetas, loss, map(pulses_at, microphones))


def _pulse_matrix(arrivals: np.ndarray, gains: np.ndarray, length: int) -> sparse.csc_array:
    """`(oversampled time, image)`: each arrival is shared between its two nearest slots."""
    times = np.clip(arrivals, 0, length - 1) * _OVERSAMPLING
    slots = times.astype(np.int32)
    later = gains * (times - slots)
    values = np.stack([gains - later, later], 1, dtype=np.float32).ravel()
    rows, starts = (
        np.stack([slots, slots + 1], 1).ravel(),
        np.arange(len(gains) + 1, dtype=np.int32),
    )
    return sparse.csc_array((values, rows, 2 * starts), shape=(length * _OVERSAMPLING, len(gains)))


@lru_cache(maxsize=16)
def _band_filters(centres: tuple[float, ...], length: int) -> np.ndarray:
    """`(freq, band)` filters that sum to a flat response above the high-pass.

    They undo the droop of `_pulse_matrix`, and the DC that so many positive pulses pile up.
    """
    frequencies = fft.rfftfreq(length, 1 / SAMPLING_RATE)
    s = 1j * frequencies / _HIGH_PASS
    high_pass = (s**2 / (s**2 + np.sqrt(2) * s + 1)) ** 2
    droop = np.sinc(frequencies / (SAMPLING_RATE * _OVERSAMPLING)) ** 2
    bands = triangles(np.log(np.maximum(frequencies, 1)), np.log(centres))
    return (bands * (high_pass / droop)[:, None]).astype(np.complex64)
