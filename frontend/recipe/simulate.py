"""Stage 2: each utterance in a room of its own, at each orientation."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from lhotse.cut import Cut

from frontend.arrays import load_positions
from frontend.asr.train import usable
from frontend.corpora.common import utterance_cut
from frontend.files import wave_name
from frontend.interop.audio import write_audio
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment, write_manifest
from frontend.recipe.repeatable import Repeatable
from frontend.recipe.speech import training_lexicon, utterance
from frontend.seeds import random_source
from frontend.signal import SAMPLING_RATE
from frontend.simulation.directivity import SPEECH, Directivity
from frontend.simulation.scene import build_scene, room_of
from frontend.spatial.geometry import PRESETS

log = logging.getLogger(__name__)

_PEAK = 0.9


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
    room = room_of(size, rt60, rng)
    directivity = Directivity.read(config.directivity) if config.directivity else SPEECH
    directivity = directivity.varied(rng, config.directivity_spread)
    alone = rng.random() < config.one_microphone_share and take.training
    array = PRESETS["mono"] if alone else load_positions(str(config.array))
    thetas = [0.0, *(theta for theta in take.thetas if theta != 0)]
    scene = build_scene(room, array, take.distance, directivity, thetas, rng)
    recordings = scene.render(take.cut.load_audio().mean(0, keepdims=True), snr, rng)
    recordings *= _PEAK / max(np.abs(recordings).max(), 1e-9)
    responses = scene.responses * (_PEAK / np.abs(scene.responses).max())
    cuts = []
    for theta, recording, response in zip(thetas, recordings, responses, strict=True):
        if theta in take.thetas:
            key = f"{take.cut.id}_{take.distance:g}m_{theta:+g}"
            path = folder / wave_name(key)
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


def _ranks(keys: Iterable[str], seed: int, count: int | None) -> dict[str, int]:
    """The places of the first `count` in a random order."""
    order = sorted(keys, key=lambda key: random_source(seed, key).random())
    return {key: k for k, key in enumerate(order[:count])}


def simulate(experiment: Experiment) -> None:
    """All training speech is simulated at theta 0, for the HMM, and some of it at every theta."""
    config = experiment.config
    train, test = experiment.cuts(1, "train"), experiment.cuts(1, config.evaluate)
    alignable = {own.id for own in usable(train.map(utterance), training_lexicon(experiment))}
    if not config.simulated:
        log.info("  skipped: the recordings are labelled by theta already")
        write_manifest(
            experiment.manifest(2, "train"), train.filter(lambda cut: cut.id in alignable)
        )
        write_manifest(experiment.manifest(2, "test"), test)
        return
    trained = _ranks(alignable, config.seed, config.train_utterances)
    tested = _ranks((cut.id for cut in test), config.seed, config.test_utterances)

    def training_take(cut: Cut) -> _Take:
        rank = trained[cut.id]
        thetas = config.thetas if rank < config.fit_utterances else [0.0]
        return _Take(cut, config.distances[rank % len(config.distances)], thetas, True)

    takes = {
        "train": train.filter(lambda cut: cut.id in trained).map(training_take),
        "test": Repeatable(
            lambda: (
                _Take(cut, distance, config.test_thetas or config.thetas, False)
                for cut in test
                if cut.id in tested
                for distance in config.distances
            )
        ),
    }
    for part, own in takes.items():
        experiment.make_cuts(2, part, partial(_record, config, experiment.folder(2) / part), own, 4)
