"""Several talkers round one array, and who speaks when."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import triangles
from frontend.simulation.directivity import SPEECH, Directivity
from frontend.simulation.room import Room, impulse_responses
from frontend.simulation.scene import excerpt, noise_field, noise_response, place, reverberate
from frontend.spatial.geometry import MicrophoneArray, angles_of
from frontend.spatial.images import BLOCKS_PER_SECOND, block_count

_SPEECH_FLOOR = 0.01
_DIRECTIVITY_SPREAD = 0.3
_MOUTH_RADIUS = 0.08

Voices = Callable[[np.random.Generator], Directivity]


def _usual_voice(rng: np.random.Generator) -> Directivity:
    return SPEECH.varied(rng, _DIRECTIVITY_SPREAD)


def speech_blocks(dry: np.ndarray) -> np.ndarray:
    """Which 200 ms blocks of a dry mono waveform are within 20 dB of its mean power."""
    size, count = SAMPLING_RATE // BLOCKS_PER_SECOND, block_count(dry.shape[1], SAMPLING_RATE)
    powers = np.pad(dry[0] ** 2, (0, count * size - dry.shape[1])).reshape(count, size).mean(1)
    sounding = powers[powers > 0]
    return powers > _SPEECH_FLOOR * sounding.mean() if len(sounding) else powers > 0


@dataclass(frozen=True)
class Meeting:
    """`responses` is `(seat, microphone, sample)`, and `noise` is a steady loop of unit power.

    `appliance` is the response from one more point, where recorded noise is played.
    """

    array: MicrophoneArray
    responses: np.ndarray
    azimuths: np.ndarray
    elevations: np.ndarray
    noise: np.ndarray
    appliance: np.ndarray

    def subset(self, microphones: np.ndarray) -> Meeting:
        return replace(
            self,
            array=self.array.subset(microphones),
            responses=self.responses[:, microphones],
            noise=self.noise[microphones],
            appliance=self.appliance[:, microphones],
        )

    def voice(self, seat: int, dry: np.ndarray) -> np.ndarray:
        """One talker at the microphones, with unit power while they speak."""
        wet = reverberate(dry, self.responses[seat, None])[0]
        return wet / max(wet[:, dry[0] != 0].std(), 1e-12)

    def turning_voice(self, seats: Sequence[int], dry: np.ndarray) -> np.ndarray:
        """One talker who passes through `seats` at a steady pace, with unit power."""
        shares = triangles(np.linspace(0, len(seats) - 1, dry.shape[1]), np.arange(len(seats)))
        parts = zip(seats, shares.T, strict=True)
        wet = np.sum([reverberate(dry * own, self.responses[k, None])[0] for k, own in parts], 0)
        return wet / max(wet.std(), 1e-12)

    def background(
        self, length: int, rng: np.random.Generator, recording: np.ndarray | None = None
    ) -> np.ndarray:
        """Noise of about unit power: the steady loop, or mostly `recording` from the appliance."""
        steady = excerpt(self.noise, length, rng)
        if recording is None:
            return steady
        played = reverberate(excerpt(recording, length + SAMPLING_RATE, rng), self.appliance)[0]
        played = played[:, SAMPLING_RATE:]
        return played / max(played.std(), 1e-12) + 0.2 * steady


def build_meeting(
    room: Room,
    array: MicrophoneArray,
    distances: Sequence[float],
    thetas: Sequence[float],
    apart: float,
    rng: np.random.Generator,
    duration: float | None = None,
) -> Meeting:
    """A seat for each distance and theta. Responses are cut to `duration`, if there is one."""
    centre, mouths = place(room, distances, rng, apart)
    microphones = centre + array.centred
    voices = [_usual_voice(rng) for _ in mouths]
    responses = [
        impulse_responses(room, mouth, microphones, voice, [theta], rng, duration)
        for mouth, voice, theta in zip(mouths, voices, thetas, strict=True)
    ]
    return Meeting(
        array,
        np.concatenate(responses),
        *angles_of(mouths - centre),
        noise_field(room, microphones, rng),
        noise_response(room, microphones, rng),
    )


def build_turn(
    room: Room,
    array: MicrophoneArray,
    distance: float,
    thetas: Sequence[float],
    rng: np.random.Generator,
    voices: Voices = _usual_voice,
) -> Meeting:
    """One talker, with a seat for each of `thetas` that their head turns to."""
    centre, (neck,) = place(room, [distance], rng)
    microphones, voice = centre + array.centred, voices(rng)
    return Meeting(
        array,
        impulse_responses(room, neck, microphones, voice, thetas, rng, radius=_MOUTH_RADIUS),
        *angles_of(np.tile(neck - centre, (len(thetas), 1))),
        noise_field(room, microphones, rng),
        noise_response(room, microphones, rng),
    )
