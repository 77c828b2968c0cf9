"""Impulse responses of a shoebox room for a directional source, from image sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyroomacoustics as pra
from scipy import fft, signal, sparse

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import triangles
from frontend.simulation.directivity import Directivity
from frontend.spatial.geometry import SPEED_OF_SOUND

LEAD = 128
"""Samples in every response before the direct sound reaches the centre of the array."""

_MAX_ORDER = 100
_JITTER = 0.08
_IMAGES_PER_SECOND = 30_000
_OVERSAMPLING = 4
_HIGH_PASS = 50.0
_CALIBRATION_ROUNDS = 4


@dataclass(frozen=True)
class Room:
    """`rt60` holds at 1 kHz and changes as `frequency ** -tilt`. At 0 there are no reflections."""

    size: np.ndarray
    rt60: float
    tilt: float = 0.0

    @property
    def volume(self) -> float:
        return float(np.prod(self.size))

    @property
    def mean_free_path(self) -> float:
        return float(2 / np.sum(1 / self.size))


@dataclass(frozen=True)
class _Images:
    """Row 0 is the source itself. `mirrors` is -1 on each axis along which an image is flipped."""

    positions: np.ndarray
    mirrors: np.ndarray
    orders: np.ndarray
    weights: np.ndarray


def measure_rt60(response: np.ndarray) -> float:
    """Schroeder's T30 over the octaves from 500 Hz to 2 kHz: the decay from -5 to -35 dB."""
    middle = signal.butter(3, (355, 2840), "bandpass", fs=SAMPLING_RATE, output="sos")
    remaining = np.cumsum(signal.sosfilt(middle, response)[::-1] ** 2)[::-1]
    level = 10 * np.log10(remaining / remaining[0] + 1e-30)
    inside = np.flatnonzero((level <= -5) & (level >= -35))
    if len(inside) < 2 or np.ptp(level[inside]) == 0:
        return 0.0
    return float(-60 / np.polyfit(inside / SAMPLING_RATE, level[inside], 1)[0])


def _images(
    room: Room, source: np.ndarray, centre: np.ndarray, reach: float, rng: np.random.Generator
) -> _Images:
    """The images within `reach` metres of `centre`, jittered against sweeping echoes.

    Where they come far denser than samples, a random share stands in for all at equal energy.
    """
    reflections = min(SPEED_OF_SOUND * room.rt60, reach) / room.mean_free_path
    order = min(_MAX_ORDER, int(np.ceil(reflections)))
    shoebox = pra.ShoeBox(room.size, fs=SAMPLING_RATE, max_order=order)
    shoebox.add_source(source).add_microphone(centre).image_source_model()
    images = shoebox.sources[0]
    distance = np.linalg.norm(images.images - centre[:, None].astype(np.float32), axis=0)
    density = 4 * np.pi * distance**2 * SPEED_OF_SOUND / room.volume
    chance = np.minimum(1, _IMAGES_PER_SECOND / density)
    kept = np.flatnonzero((distance < reach) & (rng.random(len(chance)) < chance))
    kept = kept[np.argsort(images.orders[kept], kind="stable")]
    # pyroomacoustics' own randomisation would move the direct sound too.
    jitter = rng.uniform(-_JITTER, _JITTER, (len(kept), 3))
    jitter[0] = 0
    return _Images(
        positions=images.images.T[kept] + jitter,
        mirrors=1 - 2 * (images.orders_xyz.T[kept] % 2),
        orders=images.orders[kept],
        weights=chance[kept] ** -0.5,
    )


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
    images = _images(room, source, centre, direct + SPEED_OF_SOUND * duration, rng)
    rays = centre - images.positions
    distance = np.linalg.norm(rays, axis=1)
    rays *= images.mirrors / distance[:, None]

    length = fft.next_fast_len(int(duration * SAMPLING_RATE) + 4 * LEAD, real=True)
    filters = _band_filters(directivity.frequencies, length)

    def facing(theta: float) -> np.ndarray:
        x, y, z = rays[0]
        cos, sin = np.cos(np.radians(theta)), np.sin(np.radians(theta))
        return np.array([x * cos - y * sin, x * sin + y * cos, z])

    def radiated(theta: float) -> np.ndarray:
        off_axis = np.degrees(np.arccos(np.clip(rays @ facing(theta), -1, 1)))
        return directivity.gains(off_axis) * images.weights[:, None]

    def render(
        gains: list[np.ndarray], loss: float, points: np.ndarray, ahead: np.ndarray | float = 0.0
    ) -> np.ndarray:
        mouths = images.positions + images.mirrors * ahead
        losses = loss * (directivity.frequencies / 1000) ** room.tilt
        damping = np.exp(-np.outer(images.orders, losses))
        amplitudes = np.concatenate([gain * damping for gain in gains], axis=1, dtype=np.float32)
        responses = []
        for point in points:
            path = np.linalg.norm(mouths - point, axis=1)
            arrivals = LEAD + (path - direct) / SPEED_OF_SOUND * SAMPLING_RATE
            pulses = _pulse_matrix(arrivals, 1 / path, length) @ amplitudes
            spectra = fft.rfft(pulses, axis=0)[: len(filters)].reshape(len(filters), len(gains), -1)
            responses.append(fft.irfft(np.einsum("ftb,fb->tf", spectra, filters), length))
        return np.stack(responses, axis=1)

    loss = 0.0
    if len(distance) > 1:
        # Nepers a reflection. The formula for a diffuse field is far off in a shoebox, so it is
        # only the first guess, corrected by the decay that comes out.
        loss = np.log(1000) * room.mean_free_path / (SPEED_OF_SOUND * room.rt60)
        frontal = [radiated(0)]
        for _ in range(_CALIBRATION_ROUNDS if duration > room.rt60 else 0):
            measured = measure_rt60(render(frontal, loss, centre[None])[0, 0])
            loss *= np.clip(measured / room.rt60, 0.7, 1.4)
    if radius:
        return np.concatenate(
            [render([radiated(t)], loss, microphones, radius * facing(t)) for t in thetas]
        )
    return render([radiated(theta) for theta in thetas], loss, microphones)


def _pulse_matrix(arrivals: np.ndarray, gains: np.ndarray, length: int) -> sparse.csr_array:
    """`(oversampled time, image)`: each arrival is shared between its two nearest slots."""
    slots, fraction = np.divmod(np.clip(arrivals, 0, length - 1) * _OVERSAMPLING, 1)
    values = np.concatenate([gains * (1 - fraction), gains * fraction]).astype(np.float32)
    rows, columns = (
        np.concatenate([slots, slots + 1]).astype(int),
        np.tile(np.arange(len(gains)), 2),
    )
    return sparse.csr_array((values, (rows, columns)), shape=(length * _OVERSAMPLING, len(gains)))


def _band_filters(centres: np.ndarray, length: int) -> np.ndarray:
    """`(freq, band)` filters that sum to a flat response above the high-pass.

    They undo the droop of `_pulse_matrix`, and the DC that so many positive pulses pile up.
    """
    frequencies = fft.rfftfreq(length, 1 / SAMPLING_RATE)
    s = 1j * frequencies / _HIGH_PASS
    high_pass = (s**2 / (s**2 + np.sqrt(2) * s + 1)) ** 2
    droop = np.sinc(frequencies / (SAMPLING_RATE * _OVERSAMPLING)) ** 2
    bands = triangles(np.log(np.maximum(frequencies, 1)), np.log(centres))
    return (bands * (high_pass / droop)[:, None]).astype(np.complex64)
