"""Stage 7: a recogniser for each kind of speech, which is a GMM-HMM or the paper's HMM-DNN."""

import logging
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
from lhotse.cut import Cut

from frontend.asr.adaptation import count_neighbours
from frontend.asr.features import observations
from frontend.asr.hmm import Hmm, moments
from frontend.asr.lexicon import read_lexicon
from frontend.asr.tree import Statistics, contexts, grow_tree
from frontend.files import atomic
from frontend.parallel import batches, parallel_map
from frontend.recipe.align import trained_hmm
from frontend.recipe.alignments import Alignments
from frontend.recipe.enhance import training_speech
from frontend.recipe.experiment import Experiment
from frontend.recipe.repeatable import Repeatable
from frontend.recipe.speech import features
from frontend.training.acoustic import Plan, fit_dnn, pack_frames

log = logging.getLogger(__name__)


def model_path(experiment: Experiment, name: str) -> Path:
    return experiment.folder(7) / f"{name}.safetensors"


def aligning_hmm(experiment: Experiment) -> Hmm:
    """That of the best alignments: a simulated recording keeps the timing of its dry speech."""
    name = "dry" if experiment.config.simulated else "reverberant"
    return Hmm.load(experiment.folder(4) / f"{name}.safetensors")


def _aligned(experiment: Experiment, model: str) -> Repeatable[tuple[Cut, np.ndarray]]:
    simulated = experiment.config.simulated
    states = Alignments(experiment.folder(4) / f"{'dry-' * simulated}states.ark")

    def key(cut: Cut) -> str:
        return cut.supervisions[0].utterance if simulated and model != "dry" else cut.id

    cuts = training_speech(experiment, model).filter(lambda cut: key(cut) in states)
    return cuts.map(lambda cut: (cut, states[key(cut)]))


def _statistics(batch: Sequence[tuple[Cut, np.ndarray]]) -> Statistics:
    return Statistics.pooled(
        [
            Statistics(np.stack(contexts(states), 1), moments(observations(features(cut))).numpy())
            for cut, states in batch
        ]
    )


def _tie_states(experiment: Experiment) -> np.ndarray:
    """One tree serves every network, so they differ only in what they hear."""
    speech = _aligned(experiment, "dry" if experiment.config.simulated else "none")
    parts = parallel_map(_statistics, batches(speech, 256), experiment.workers, "contexts")
    total = next(parts)
    for part in parts:
        total = Statistics.pooled([total, part])
    tying = grow_tree(total, len(aligning_hmm(experiment).phones), experiment.config.dnn_states)
    with atomic(model_path(experiment, "tree")) as temporary:
        safetensors.numpy.save_file({"tying": tying}, temporary)
    return tying


def _train_network(experiment: Experiment, tying: np.ndarray, model: str) -> None:
    config, path, states = experiment.config, model_path(experiment, model), int(tying.max()) + 1
    if path.exists():
        return
    frames, checkpoint = path.with_suffix(".frames"), path.with_suffix(".checkpoint")
    speech = ((features(cut), tying[contexts(own)]) for cut, own in _aligned(experiment, model))
    widths = [*[config.dnn_width] * config.dnn_layers, states]
    plan = Plan(widths, config.dnn_epochs, config.dnn_dropout, experiment.device)
    parameters = fit_dnn(frames, pack_frames(frames, speech, states), plan, checkpoint)
    with atomic(path) as temporary:
        safetensors.numpy.save_file(parameters, temporary)
    frames.unlink()
    checkpoint.unlink(missing_ok=True)


def _train_hmm(experiment: Experiment, model: str) -> None:
    source, path = experiment.folder(4), model_path(experiment, model)
    reverberant = source / "reverberant.safetensors"
    if model == "dry" or (model == "none" and not experiment.config.train_at_all_thetas):
        shutil.copyfile(source / "dry.safetensors" if model == "dry" else reverberant, path)
    else:
        lexicon, cuts = read_lexicon(source / "lexicon.txt"), training_speech(experiment, model)
        trained_hmm(experiment, path, cuts, lexicon, Hmm.load(reverberant))


def train_recognizers(experiment: Experiment) -> None:
    config = experiment.config
    if config.recognizer == "hmm":
        for model in config.models:
            _train_hmm(experiment, model)
    elif config.recognizer == "dnn":
        tying = _tie_states(experiment)
        log.info("  %d tied states; training on %s", tying.max() + 1, experiment.device)
        work = partial(_train_network, experiment, tying)
        jobs = experiment.local_jobs if experiment.device == "cpu" else 1
        list(parallel_map(work, config.models, jobs, "networks"))
    else:
        log.info("  skipped: %s is pretrained", config.recognizer)
    if any(row.adapted for row in config.table_rows.values()):
        alignments = Alignments(experiment.folder(4) / "dry-states.ark").values()
        counts = count_neighbours(alignments, len(aligning_hmm(experiment).stay))
        safetensors.torch.save_file({"counts": counts}, model_path(experiment, "neighbours"))
