"""Stage 6: each row's test speech, and the training speech for its recogniser, with their fbank."""

import logging
from collections.abc import Sequence
from functools import partial

from lhotse import CutSet
from lhotse.cut import Cut
from lhotse.utils import fastcopy

from frontend.angles import UNKNOWN
from frontend.files import wave_name
from frontend.interop.cut_theta import cut_theta
from frontend.interop.cuts import dereverberate, write_enhanced
from frontend.interop.features import with_features
from frontend.interop.job import Job
from frontend.pipeline import Frontend
from frontend.recipe.config import Config
from frontend.recipe.experiment import Cuts, Experiment
from frontend.recipe.external import through_command
from frontend.recipe.rows import ROWS, Row
from frontend.recipe.speech import dry_sources, first_microphone, frontal
from frontend.seeds import random_source

log = logging.getLogger(__name__)


def _told(cuts: Cuts, row: Row, seed: int) -> Cuts:
    """The cuts, labelled with the theta that the row is allowed to know."""
    if row.theta == "true":
        return cuts
    true = {cut.id: cut.supervisions[0].theta for cut in cuts}
    shuffled = random_source(seed, "shuffle").permutation(list(true.values())).tolist()
    thetas: dict[str, dict[str, float | str]] = {
        "zero": dict.fromkeys(true, 0.0),
        "unknown": dict.fromkeys(true, UNKNOWN),
        "shuffled": dict(zip(true, shuffled, strict=True)),
    }

    def labelled(cut: Cut) -> Cut:
        (own,) = cut.supervisions
        label = {"theta": thetas[row.theta][cut.id]}
        return fastcopy(cut, supervisions=[fastcopy(own, custom=own.custom | label)])

    return cuts.map(labelled)


def _treat(experiment: Experiment, name: str, row: Row, cuts: Sequence[Cut]) -> list[Cut]:
    """Methods with a beam of their own start from the microphones, and their audio is written."""
    config, folder = experiment.config, experiment.folder(6) / name
    if row.method == "external":
        cuts = through_command(config.external or [], cuts, folder)
    elif row.audio == "array":
        jobs = {
            several: Job(
                Frontend(config.array if several else None, config.estimator, row.method), {}
            )
            for several in {cut.num_channels > 1 for cut in cuts}
        }
        cuts = [
            write_enhanced(
                cut, folder / wave_name(cut.id), jobs[cut.num_channels > 1], cut_theta(cut)
            )
            for cut in cuts
        ]
    elif row.audio == "microphone":
        cuts = [first_microphone(cut, config) for cut in cuts]
    elif row.method != "none":
        cuts = dereverberate(CutSet(cuts), experiment.folder(5), method=row.method, quiet=True)
    return with_features(experiment.folder(6) / "fbank" / name, cuts)


def _make(experiment: Experiment, name: str, row: Row, cuts: Cuts) -> None:
    experiment.make_batches(6, name, partial(_treat, experiment, name, row), cuts)


def _source(experiment: Experiment, row: Row, part: str) -> Cuts:
    return experiment.cuts(3 if row.audio == "beam" else 2, part)


def _for_training(config: Config, cuts: Cuts) -> Cuts:
    return cuts if config.train_at_all_thetas else frontal(cuts)


def training_speech(experiment: Experiment, model: str) -> Cuts:
    """Stage 4 has that of the dry speech and of the beam already."""
    if model == "dry":
        return experiment.cuts(4, "dry")
    if model == "none":
        return _for_training(experiment.config, experiment.cuts(4, "train"))
    return experiment.cuts(6, f"train-{model}")


def _stored_as(name: str) -> str:
    """Rows that differ only in their recogniser share the beam's features."""
    return "none" if (ROWS[name].method, ROWS[name].audio) == ("none", "beam") else name


def tested_speech(experiment: Experiment, name: str) -> Cuts:
    return experiment.cuts(6, _stored_as(name))


def enhance(experiment: Experiment) -> None:
    config = experiment.config
    for name, row in config.table_rows.items():
        log.info("  %s", row.title)
        cuts = _told(_source(experiment, row, "test"), row, config.seed)
        if row.audio == "dry":
            cuts = dry_sources(experiment, config.evaluate, cuts)
        _make(experiment, _stored_as(name), row, cuts)
    for model in config.models:
        if model not in ("dry", "none"):
            log.info("  training speech for %s", ROWS[model].label)
            cuts = _for_training(config, _source(experiment, ROWS[model], "train"))
            _make(experiment, f"train-{model}", ROWS[model], cuts)
