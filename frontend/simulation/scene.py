"""A talker, an array and noise, placed at random in a random room."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from frontend.errors import FrontendError
from frontend.signal import SAMPLING_RATE
from frontend.simulation.directivity import Directivity
from frontend.simulation.room import LEAD, Room, impulse_responses
from frontend.spatial.geometry import MicrophoneArray

_WALL_CLEARANCE = 0.6
_ARRAY_HEIGHT = (0.9, 1.4)
_MOUTH_HEIGHT = (1.2, 1.7)
_NOISE_SOURCES = 3
_NOISE_LENGTH = 2**17
_SENSOR_NOISE = 0.1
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
        length = speech.shape[1]
        size = fft.next_fast_len(length + self.responses.shape[2], real=True)
        spectrum = fft.rfft(speech, size)
        wet = np.stack(
            [
                fft.irfft(spectrum * fft.rfft(response, size), size)[:, LEAD:][:, :length]
                for response in self.responses
            ]
        )
        level = wet[0].std() * 10 ** (-snr / 20)
        stretch = rng.integers(self.noise.shape[1]) + np.arange(length)
        return wet + level * self.noise.take(stretch, axis=1, mode="wrap")


def _inside(room: Room, height: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    floor = rng.uniform(_WALL_CLEARANCE, room.size[:2] - _WALL_CLEARANCE)
    return np.append(floor, rng.uniform(*height))


def _place(room: Room, distance: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The array's centre and the mouth, `distance` apart."""
    for _ in range(1000):
        centre, mouth = _inside(room, _ARRAY_HEIGHT, rng), _inside(room, _MOUTH_HEIGHT, rng)
        direction = (mouth - centre) / np.linalg.norm(mouth - centre)
        mouth = centre + distance * direction
        if np.all((mouth > _WALL_CLEARANCE) & (mouth < room.size - _WALL_CLEARANCE)):
            return centre, mouth
    size = " x ".join(f"{side:.1f}" for side in room.size)
    raise FrontendError(f"a talker {distance:g} m from the array does not fit in a {size} m room")


def _noise_field(room: Room, microphones: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Steady noise with a falling spectrum from a few points in the room, plus sensor noise."""
    frequencies = fft.rfftfreq(_NOISE_LENGTH, 1 / SAMPLING_RATE)
    field = np.zeros((len(microphones), _NOISE_LENGTH))
    for _ in range(_NOISE_SOURCES):
        source = _inside(room, (0.3, 2.0), rng)
        response = impulse_responses(room, source, microphones, _OMNIDIRECTIONAL, [0], rng, 0.25)[0]
        colour = np.maximum(frequencies, 100) ** -rng.uniform(0.25, 0.75)
        spectrum = fft.rfft(rng.standard_normal(_NOISE_LENGTH)) * colour
        noise = fft.irfft(spectrum * fft.rfft(response, _NOISE_LENGTH))
        field += noise / noise.std()
    field += _SENSOR_NOISE * field.std() * rng.standard_normal(field.shape)
    return (field / field.std()).astype(np.float32)


def build_scene(
    room: Room,
    array: MicrophoneArray,
    distance: float,
    directivity: Directivity,
    thetas: Sequence[float],
    rng: np.random.Generator,
) -> Scene:
    """The positions depend on `rng` and not on the array, so arrays can be compared."""
    centre, mouth = _place(room, distance, rng)
    microphones = centre + array.centred
    x, y, _ = mouth - centre
    return Scene(
        responses=impulse_responses(room, mouth, microphones, directivity, thetas, rng),
        noise=_noise_field(room, microphones, rng),
        azimuth=float(np.degrees(np.arctan2(y, x)) % 360),
    )
