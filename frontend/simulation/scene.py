"""A talker, an array and noise, placed at random in a random room."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from frontend.errors import FrontendError
from frontend.signal import SAMPLING_RATE
from frontend.simulation.directivity import SPEECH, Directivity
from frontend.simulation.room import LEAD, Room, impulse_responses
from frontend.spatial.geometry import MicrophoneArray, angles_of, turn

_WALL_CLEARANCE = 0.6
_ARRAY_HEIGHT = (0.9, 1.4)
_MOUTH_HEIGHT = (1.2, 1.7)
_NOISE_SOURCES = 3
_NOISE_LENGTH = 2**17
_OCTAVES = np.log2(fft.rfftfreq(_NOISE_LENGTH, 1 / SAMPLING_RATE).clip(100), dtype=np.float32)
_SENSOR_NOISE = 0.1
_TILT = (0.0, 0.2)
_ANECHOIC_BELOW = 0.12
"""No walls are absorbent enough for a shorter RT60, so such a draw gives a room without any."""
_ROOMS = ((4.5, 4, 2.5), (11, 9, 4))
_DIRECTIVITY_SPREAD = 0.3
_OMNIDIRECTIONAL = Directivity(np.array([1000.0]), np.array([0.0, 180]), np.zeros((1, 2)))


@dataclass(frozen=True)
class Scene:
    """`responses` is `(theta, microphone, sample)`; `noise` is a seamless loop of unit power."""

    responses: np.ndarray
    noise: np.ndarray
    azimuth: float

    def render(self, speech: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
        """`(theta, microphone, sample)` recordings of mono `speech`, aligned with it in time.

        The noise is `snr` dB below the first of them and the same for all: a room gets no quieter
        when the talker turns away.
        """
        wet = reverberate(speech, self.responses)
        return wet + wet[0].std() * 10 ** (-snr / 20) * excerpt(self.noise, speech.shape[1], rng)


def reverberate(speech: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Mono `speech` through each of several arrays of responses, aligned with it in time."""
    length = speech.shape[1]
    size = fft.next_fast_len(length + responses.shape[2], real=True)
    spectrum = fft.rfft(speech, size)
    return np.stack(
        [
            fft.irfft(spectrum * fft.rfft(response, size), size)[:, LEAD:][:, :length]
            for response in responses
        ]
    )


def excerpt(loop: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    return loop.take(rng.integers(loop.shape[1]) + np.arange(length), axis=1, mode="wrap")


def _inside(room: Room, height: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    floor = rng.uniform(_WALL_CLEARANCE, room.size[:2] - _WALL_CLEARANCE)
    return np.append(floor, rng.uniform(*height))


def place(
    room: Room, distances: Sequence[float], rng: np.random.Generator, apart: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The array's centre, and a mouth at each distance from it, `apart` degrees or more apart."""
    for _ in range(1000 * 5 ** (len(distances) - 1)):
        centre = _inside(room, _ARRAY_HEIGHT, rng)
        toward = np.array([_inside(room, _MOUTH_HEIGHT, rng) for _ in distances]) - centre
        toward /= np.linalg.norm(toward, axis=1, keepdims=True)
        mouths, azimuths = centre + np.array(distances)[:, None] * toward, angles_of(toward)[0]
        gaps = np.abs(turn(azimuths[:, None], azimuths))[np.triu_indices(len(distances), 1)]
        inside = (mouths > _WALL_CLEARANCE) & (mouths < room.size - _WALL_CLEARANCE)
        if inside.all() and (gaps >= apart).all():
            return centre, mouths
    size = " x ".join(f"{side:.1f}" for side in room.size)
    raise FrontendError(
        f"a talker {max(distances):g} m from the array does not fit in a {size} m room"
    )


def noise_response(room: Room, microphones: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`(1, microphone, sample)` from a point anywhere in the room."""
    source = _inside(room, (0.3, 2.0), rng)
    return impulse_responses(room, source, microphones, _OMNIDIRECTIONAL, [0], rng, 0.25)


def noise_field(room: Room, microphones: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Steady noise with a falling spectrum from a few points in the room, plus sensor noise."""
    spectrum = np.zeros((len(microphones), len(_OCTAVES)), np.complex64)
    for _ in range(_NOISE_SOURCES):
        response = noise_response(room, microphones, rng)[0]
        colour = np.exp2(-rng.uniform(0.25, 0.75) * _OCTAVES)
        played = fft.rfft(rng.standard_normal(_NOISE_LENGTH).astype(np.float32)) * colour
        heard = played * fft.rfft(response, _NOISE_LENGTH)
        spectrum += heard * (1 / np.linalg.norm(heard.view(np.float32)))
    field = fft.irfft(spectrum)
    field += _SENSOR_NOISE * field.std() * rng.standard_normal(field.shape).astype(np.float32)
    return field / field.std()


def room_of(size: np.ndarray, rt60: float, rng: np.random.Generator) -> Room:
    return Room(size, rt60 if rt60 >= _ANECHOIC_BELOW else 0.0, rng.uniform(*_TILT))


def build_scene(
    room: Room,
    array: MicrophoneArray,
    distance: float,
    directivity: Directivity,
    thetas: Sequence[float],
    rng: np.random.Generator,
) -> Scene:
    """The positions depend on `rng` and not on the array, so arrays can be compared."""
    centre, (mouth,) = place(room, [distance], rng)
    microphones = centre + array.centred
    return Scene(
        responses=impulse_responses(room, mouth, microphones, directivity, thetas, rng),
        noise=noise_field(room, microphones, rng),
        azimuth=float(angles_of(mouth - centre)[0]),
    )


def in_random_room(
    speech: np.ndarray,
    array: MicrophoneArray,
    rt60: float,
    distance: float,
    theta: float,
    snr: float,
    seed: int,
) -> np.ndarray:
    """What the array hears. A talker who faced it would be as loud as `speech` is."""
    rng = np.random.default_rng(seed)
    size = np.maximum(rng.uniform(*_ROOMS), [distance + 4 * _WALL_CLEARANCE, 0, 0])
    room, voice = room_of(size, rt60, rng), SPEECH.varied(rng, _DIRECTIVITY_SPREAD)
    facing, turned = build_scene(room, array, distance, voice, [0, theta], rng).render(
        speech, snr, rng
    )
    return turned * (speech.std() / max(facing.std(), np.finfo(np.float32).tiny))
