"""Stage 2: each utterance in a room of its own, at each orientation."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from lhotse.cut import Cut

from frontend.arrays import load_array
from frontend.corpora.common import utterance_cut
from frontend.errors import FrontendError
from frontend.files import file_name
from frontend.interop.audio import write_audio
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment, random_source, save_cuts
from frontend.recipe.speech import alignable, training_lexicon
from frontend.signal import SAMPLING_RATE
from frontend.simulation.directivity import SPEECH, Directivity
from frontend.simulation.room import Room
from frontend.simulation.scene import build_scene
from frontend.spatial.geometry import PRESETS, MicrophoneArray

log = logging.getLogger(__name__)

_PEAK = 0.9
_TILT = (0.0, 0.2)
_ANECHOIC_BELOW = 0.12
"""No walls are absorbent enough for a shorter RT60, so such a draw gives a room without any."""


@dataclass(frozen=True)
class _Take:
    cut: Cut
    distance: float
    thetas: list[float]
    training: bool


def _record(config: Config, folder: Path, take: _Take) -> list[Cut]:
    """The orientations of a take share their room, positions, noise level and gain."""
    source = take.cut.supervisions[0]
    rng = random_source(config.seed, take.cut.id, take.distance)
    size = np.array(config.smallest_room) + rng.random(3) * np.subtract(
        config.largest_room, config.smallest_room
    )
    rt60, snr = rng.uniform(*config.rt60), rng.uniform(*config.snr)
    room = Room(size, rt60 if rt60 >= _ANECHOIC_BELOW else 0.0, rng.uniform(*_TILT))
    directivity = Directivity.read(config.directivity) if config.directivity else SPEECH
    directivity = directivity.varied(rng, config.directivity_spread)
    alone = rng.random() < config.one_microphone_share and take.training
    array = PRESETS["mono"] if alone else load_array(str(config.array))
    if not isinstance(array, MicrophoneArray):
        raise FrontendError(f"{config.array}: simulation needs the microphones' positions")
    thetas = [0.0, *(theta for theta in take.thetas if theta != 0)]
    scene = build_scene(room, array, take.distance, directivity, thetas, rng)
    recordings = scene.render(take.cut.load_audio().mean(0, keepdims=True), snr, rng)
    recordings *= _PEAK / max(np.abs(recordings).max(), 1e-9)
    responses = scene.responses * (_PEAK / np.abs(scene.responses).max())
    cuts = []
    for theta, recording, response in zip(thetas, recordings, responses, strict=True):
        if theta in take.thetas:
            key = f"{take.cut.id}_{take.distance:g}m_{theta:+g}"
            path = folder / f"{file_name(key)}.wav"
            response_path = folder / "responses" / path.name
            write_audio(path, recording, SAMPLING_RATE)
            write_audio(response_path, response, SAMPLING_RATE)
            labels = {
                "theta": theta,
                "angle": theta,
                "distance": take.distance,
                "utterance": take.cut.id,
            }
            truth = {"azimuth": scene.azimuth, "rt60": room.rt60, "response": str(response_path)}
            cuts.append(utterance_cut(key, path, source.text, source.speaker, **labels, **truth))
    return cuts


def _shuffled(cuts: list[Cut], seed: int) -> list[Cut]:
    return sorted(cuts, key=lambda cut: random_source(seed, cut.id).random())


def simulate(experiment: Experiment) -> None:
    """All training speech is simulated at theta 0, for the HMM, and some of it at every theta."""
    config = experiment.config
    train = alignable(experiment.cuts(1, "train"), training_lexicon(experiment))
    test = experiment.cuts(1, config.evaluate)
    if not config.simulated:
        log.info("  skipped: the recordings are labelled by theta already")
        save_cuts(experiment.manifest(2, "train"), train)
        save_cuts(experiment.manifest(2, "test"), test)
        return
    train = _shuffled(train, config.seed)[: config.train_utterances]
    takes = {
        "train": [
            _Take(
                cut,
                config.distances[k % len(config.distances)],
                config.thetas if k < config.fit_utterances else [0.0],
                True,
            )
            for k, cut in enumerate(train)
        ],
        "test": [
            _Take(cut, distance, config.test_thetas or config.thetas, False)
            for cut in _shuffled(test, config.seed)[: config.test_utterances]
            for distance in config.distances
        ],
    }
    for part, own in takes.items():
        experiment.make_cuts(2, part, partial(_record, config, experiment.folder(2) / part), own, 4)
