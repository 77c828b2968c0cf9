"""The scenes in which the default chain meets the peer chain. Each utterance has its own room."""

import common

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from frontend.interop.audio import read_audio
from frontend.simulation.meeting import build_turn
from frontend.simulation.room import LEAD, Room
from frontend.spatial.geometry import PRESETS, MicrophoneArray

BOTH = MicrophoneArray(np.vstack([PRESETS[name].positions for name in ("reverb", "respeaker-usb")]))
IRREGULAR = [0, 3, 8, 9]
SUBSETS = {
    "1 microphone": [0],
    "2, 14 cm apart": [0, 2],
    "4, ReSpeaker": [8, 9, 10, 11],
    "8, 20 cm ring": list(range(8)),
}
TAP, TURNING = "4, irregular, recorded noise", "4, irregular, head turning"
REVERB, AACHEN = "8, REVERB rooms", "2, Aachen stairway"
CONDITIONS = [*SUBSETS, TAP, TURNING, REVERB, AACHEN]
MILD = {"mild room, 1 microphone": [0], "mild room, 4 microphones": [8, 9, 10, 11]}

THETAS = (0, 30, 60, 90, 120, 150, 180)
EARS = MicrophoneArray(np.array([[0, 0.085, 0], [0, -0.085, 0]]))


@dataclass(frozen=True)
class Recording:
    """Ours gets `array`, which is None for a dummy head. The peer always gets `positions`."""

    samples: np.ndarray
    array: MicrophoneArray | None
    positions: np.ndarray
    theta: float | None


def with_response(meeting, path):
    response = np.pad(read_audio(path)[0], ((0, 0), (LEAD, 0)))
    direct = np.argmax(np.abs(response).max(0) > 0.3 * np.abs(response).max())
    return replace(meeting, responses=response[None, :, direct - LEAD :])


@dataclass(frozen=True)
class Scenes:
    """The recordings of utterance `number`, whose waveform is `dry`."""

    data: Path
    part: str
    number: int
    dry: np.ndarray

    def _rng(self, key):
        return common.random_source(self.part, 3, self.number, key)

    @property
    def _theta(self):
        return THETAS[self.number % len(THETAS)]

    def _talker(self, array, thetas, rng):
        return build_turn(common.large_room(rng), array, 2 + self.number % 2, thetas, rng)

    @cached_property
    def _still(self):
        return self._talker(BOTH, [self._theta], self._rng(0))

    def _measured(self, paths, array, rng):
        """A measured response, with the noise of a simulated room."""
        return with_response(self._talker(array, [0], rng), paths[self.number % len(paths)])

    def __call__(self, condition):
        rng, tuning = self._rng(1 + [*CONDITIONS, *MILD].index(condition)), self.part == "tune"
        theta, noise, snr = self._theta, None, common.SNR
        if condition in SUBSETS:
            meeting = self._still.subset(np.array(SUBSETS[condition]))
        elif condition == TAP:
            meeting = self._still.subset(np.array(IRREGULAR))
            noise = common.recorded_noise(self.data, self.part)
        elif condition == TURNING:
            thetas = theta + rng.choice([-1, 1]) * np.linspace(-30, 30, 7)
            meeting = self._talker(BOTH.subset(np.array(IRREGULAR)), thetas, rng)
        elif condition == REVERB:
            paths = sorted((self.data / "rirs/reverb2014").glob("*.wav"))
            paths = [path for path in paths if ("Medium" in path.name) == tuning]
            meeting, theta = self._measured(paths, PRESETS["reverb"], rng), None
        elif condition == AACHEN:
            paths = sorted((self.data / "rirs/aachen_stairway").glob("*.flac"))
            paths = [path for path in paths if path.name.startswith("1m") == tuning]
            meeting, theta = self._measured(paths, EARS, rng), None
        else:
            room = Room(rng.uniform([4, 3.5, 2.4], [6, 5, 3]), rng.uniform(0.2, 0.35))
            array, snr = BOTH.subset(np.array(MILD[condition])), 35
            meeting = build_turn(room, array, 1, [theta := rng.uniform(-30, 30)], rng)
        samples = meeting.turning_voice(range(len(meeting.responses)), self.dry)
        samples += 10 ** (-snr / 20) * meeting.background(samples.shape[1], rng, noise)
        samples *= 10 ** rng.uniform(-2, -0.1) / np.abs(samples).max()
        array = meeting.array
        return Recording(samples, None if array is EARS else array, array.positions, theta)
