"""Stage 6: a dereverberated cut set for each row of the table, and its fbank."""

import logging
from functools import partial
from pathlib import Path

from lhotse import CutSet
from lhotse.cut import Cut
from lhotse.utils import fastcopy

from frontend.arrays import load_array
from frontend.errors import FrontendError
from frontend.files import file_name
from frontend.interop.cuts import cut_theta, dereverberate, write_enhanced
from frontend.interop.job import Job
from frontend.pipeline import Frontend
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment, random_source
from frontend.recipe.rows import PROPOSED, ROWS, Row
from frontend.recipe.speech import dry_sources, extract_features, frontal, with_features

log = logging.getLogger(__name__)


def table_rows(config: Config) -> dict[str, Row]:
    """Recordings come with neither their dry speech nor their true response."""
    rows = {name: row for name, row in ROWS.items() if name in config.rows}
    if not config.simulated:
        rows = {
            name: row
            for name, row in rows.items()
            if row.audio != "dry" and row.method != "true-response"
        }
    if not rows:
        raise FrontendError("none of the rows can be made from recordings")
    return rows


def _first_microphone(cut: Cut, config: Config) -> Cut:
    if cut.num_channels == 1:
        return cut
    # A simulated recording has the microphones alone, whatever their device records.
    wired = config.array and not config.simulated
    channel = load_array(str(config.array)).channels(cut.num_channels)[0] if wired else 0
    return cut.with_channels(channel).with_id(cut.id)


def _told(cuts: list[Cut], row: Row, seed: int) -> list[Cut]:
    """The cuts, labelled with the theta that the row is allowed to know."""
    true = [cut.supervisions[0].theta for cut in cuts]
    thetas = {
        "true": true,
        "zero": [0.0] * len(cuts),
        "unknown": [None] * len(cuts),
        "shuffled": random_source(seed, "shuffle").permutation(true).tolist(),
    }[row.theta]
    return [
        fastcopy(
            cut,
            supervisions=[
                fastcopy(s, custom=s.custom | {"theta": theta}) for s in cut.supervisions
            ],
        )
        for cut, theta in zip(cuts, thetas, strict=True)
    ]


def _through_chain(experiment: Experiment, folder: Path, cut: Cut) -> list[Cut]:
    """The default chain has its own beam, so it starts from the microphones."""
    config = experiment.config
    frontend = Frontend(config.array if cut.num_channels > 1 else None, config.estimator)
    path = folder / f"{file_name(cut.id)}.wav"
    clean = write_enhanced(cut, path, Job(frontend, {}), cut_theta(cut))
    return with_features(folder / "fbank", clean)


def _chain_row(experiment: Experiment, name: str, cuts: list[Cut]) -> None:
    work = partial(_through_chain, experiment, experiment.folder(6) / name)
    experiment.make_cuts(6, name, work, cuts)


def enhance(experiment: Experiment) -> None:
    """Frontal training speech goes through the transform too, for stage 7's matched HMM."""
    config, model, beams = experiment.config, experiment.folder(5), experiment.cuts(3, "test")
    for name, row in table_rows(config).items():
        log.info("  %s", row.title)
        if row.audio == "array":
            _chain_row(experiment, name, experiment.cuts(2, "test"))
            if config.recognizer == "hmm":
                _chain_row(experiment, row.training, frontal(experiment.cuts(2, "train")))
            continue
        if row.audio == "dry":
            cuts = dry_sources(experiment, config.evaluate, beams)
        elif row.audio == "microphone":
            cuts = [_first_microphone(cut, config) for cut in experiment.cuts(2, "test")]
        elif row.method == "none":
            cuts = beams
        else:
            cuts = list(
                dereverberate(CutSet(_told(beams, row, config.seed)), model, method=row.method)
            )
        extract_features(experiment, 6, name, cuts)
    train = CutSet(frontal(experiment.cuts(3, "train")))
    extract_features(
        experiment,
        6,
        ROWS[PROPOSED].training,
        list(dereverberate(train, model, method=ROWS[PROPOSED].method)),
    )
