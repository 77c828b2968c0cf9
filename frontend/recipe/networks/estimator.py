"""The recipe that trains the learned face-orientation stage, from dry speech and recorded noise."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch

from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import read_lexicon
from frontend.asr.recognizer import Aligner
from frontend.chain import Stretch, cancel
from frontend.dereverb.estimator import chain_stft, conditions, pooled
from frontend.errors import FrontendError
from frontend.files import refuse_to_overwrite
from frontend.live import cancel_causally
from frontend.model import load_model, network_parameters
from frontend.recipe.experiment import read_manifest
from frontend.recipe.networks.common import Arrays, recorded, rooms_folder, save_trained, simulated
from frontend.recipe.networks.sounds import SoundFile, by_duration, sound_files
from frontend.recipe.speech import features
from frontend.recipe.stages import STAGES
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.signal.bands import power
from frontend.simulation.takes import Take, room_takes
from frontend.training.estimator import UNALIGNED, Lesson, Plan, fit_estimator, lesson

log = logging.getLogger(__name__)

_TAKES_A_ROOM = 14
_STFT = chain_stft(SAMPLING_RATE)


@dataclass(frozen=True)
class _Rooms:
    """Room `k` is the same whenever it is made. `states` are the alignments, by file."""

    speech: Sequence[SoundFile]
    noises: Sequence[SoundFile]
    seed: int
    live: bool
    states: dict[Path, np.ndarray]

    def _aligned(self, take: Take, frames: int) -> np.ndarray:
        own = self.states.get(self.speech[take.source].path, np.zeros(0, int))
        middles = (_STFT.centres(0, frames) * SAMPLING_RATE).round()
        places = (take.start + middles * take.speed) // (FRAME_SHIFT * SAMPLING_RATE)
        states = np.pad(own, 1, constant_values=UNALIGNED).take(places.astype(int) + 1, mode="clip")
        sounding = take.dry[0].take(middles.astype(int), mode="clip")
        return np.where(abs(sounding) > 1e-6, states, UNALIGNED)

    def _lesson(self, take: Take) -> Lesson:
        stretch = Stretch(_STFT.spectrum(take.samples), _STFT)
        powers = (cancel_causally if self.live else cancel)(stretch)[1]
        dry = pooled(power(_STFT.spectrum(take.dry)[:, 0]), _STFT)
        told = conditions(take.theta, len(take.samples))
        return lesson(powers, told, dry, self._aligned(take, len(dry)))

    def __call__(self, room: int) -> Arrays:
        rng = np.random.default_rng([self.seed, 1, room])
        return {
            f"{k}.{name}": values
            for k, take in enumerate(room_takes(self.speech, self.noises, _TAKES_A_ROOM, rng))
            for name, values in vars(self._lesson(take)).items()
        }


def _lessons(room: Arrays) -> list[Lesson]:
    return [Lesson(*(room[f"{k}.{f.name}"] for f in fields(Lesson))) for k in range(_TAKES_A_ROOM)]


def _alignments(experiment: Path) -> tuple[Hmm, dict[Path, np.ndarray]]:
    """A corpus recipe's HMM of dry speech, and the states of each file that it was trained on."""
    folder = experiment / STAGES[4].folder
    if not (folder / "dry.safetensors").is_file():
        raise FrontendError(
            f"{experiment}: expected a recipe's folder after stage 4, with dry speech"
        )
    hmm, states = Hmm.load(folder / "dry.safetensors"), {}
    align = Aligner(hmm, read_lexicon(folder / "lexicon.txt"))
    for cut in read_manifest(folder / "dry.jsonl.gz"):
        if (own := align(features(cut), cut.supervisions[0].text.split())) is not None:
            states[Path(cut.recording.sources[0].source).resolve()] = own
    return hmm, states


def train(options: argparse.Namespace) -> None:
    if not (options.rate > 0 and options.state_weight >= 0):
        raise FrontendError("--rate must be above 0, and --state-weight at least 0")
    if options.state_weight and not options.alignments:
        raise FrontendError("--state-weight needs --alignments")
    refuse_to_overwrite([options.exp / "model"])
    name, base = "live" if options.live else "estimator", load_model(options.model)
    start = network_parameters(base, name) if options.adapt else None
    hmm, states = _alignments(options.alignments) if options.alignments else (None, {})
    speech = sound_files(options.speech)
    if hmm and not any(own.path in states for own in speech):
        raise FrontendError(f"{options.alignments}: it has aligned none of the files in --speech")
    noises = sound_files(options.noise)
    rooms = _Rooms(by_duration(speech), noises, options.seed, options.live, states)
    alignments = {str(path): own for path, own in states.items()}
    folder = rooms_folder(options, replace(rooms, states={}), alignments)
    shards = simulated(rooms, options.rooms, folder, options.nj)
    lessons = [own for room in shards for own in _lessons(room)]
    log.info("Training")
    settings = recorded(options, "rate", "adapt", "state_weight")
    plan = Plan(*(getattr(options, field.name) for field in fields(Plan)))
    origin = base.part_hash(name)[:16] if options.adapt else "new"
    checkpoint = folder / f"{'-'.join(map(str, settings.values()))}-{origin}.checkpoint"
    torch.set_num_threads(options.nj)
    parameters = fit_estimator(lessons, plan, start, hmm if plan.state_weight else None, checkpoint)
    save_trained(options, name, parameters, settings)
