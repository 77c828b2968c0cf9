"""The recipe that trains the estimate of theta, from dry speech and recorded noise."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frontend.facing.cues import facing_cues, facing_spectrum
from frontend.files import refuse_to_overwrite
from frontend.interop.audio import at_rate
from frontend.recipe.networks.common import Arrays, recorded, rooms_folder, save_trained, simulated
from frontend.recipe.networks.sounds import SoundFile, by_duration, sound_files
from frontend.signal import SAMPLING_RATE
from frontend.simulation.takes import facing_takes
from frontend.training.orienter import fit_orienter

log = logging.getLogger(__name__)

_TAKES_A_ROOM = 12


def _excerpt_cues(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At times of a word or two alone, or at a telephone's rate."""
    if rng.random() < 0.15:
        samples = samples[:, : int(rng.uniform(0.7, 3) * SAMPLING_RATE)]
    rate = SAMPLING_RATE // 2 if rng.random() < 0.04 else SAMPLING_RATE
    return facing_cues(facing_spectrum(at_rate(samples, SAMPLING_RATE, rate), rate))


@dataclass(frozen=True)
class _Rooms:
    """Room `k` is the same whenever it is made."""

    speech: Sequence[SoundFile]
    noises: Sequence[SoundFile]
    seed: int

    def __call__(self, room: int) -> Arrays:
        """Each take is heard by all its microphones, by a few, and by one."""
        rng, cues, sizes = np.random.default_rng([self.seed, 2, room]), [], []
        for take in facing_takes(self.speech, self.noises, _TAKES_A_ROOM, rng):
            for count in (len(take.samples), rng.choice([2, 2, 3, 4, 4, 4]), 1):
                cues.append(_excerpt_cues(rng.permutation(take.samples)[:count], rng))
                sizes.append(abs(take.theta))
        return {"cues": np.array(cues, np.float16), "sizes": np.array(sizes, np.float32)}


def train(options: argparse.Namespace) -> None:
    refuse_to_overwrite([options.exp / "model"])
    speech = by_duration(sound_files(options.speech))
    rooms = _Rooms(speech, sound_files(options.noise), options.seed)
    shards = list(simulated(rooms, options.rooms, rooms_folder(options, rooms), options.nj))
    cues, sizes = (np.concatenate([own[name] for own in shards]) for name in ("cues", "sizes"))
    log.info("Training")
    parameters = fit_orienter(cues, sizes, options.steps, options.batch, options.device)
    save_trained(options, "orienter", parameters, recorded(options))
