"""Running a corpus recipe: its settings from the command line, and then its stages in turn."""

import argparse
import logging
import time
from pathlib import Path

import torch

from frontend.errors import FrontendError
from frontend.extras import require
from frontend.files import read_text
from frontend.parallel import Workers
from frontend.recipe.align import align
from frontend.recipe.beamform import beamform
from frontend.recipe.config import Config, read_config
from frontend.recipe.decode import decode
from frontend.recipe.enhance import enhance
from frontend.recipe.experiment import Experiment
from frontend.recipe.fit import fit
from frontend.recipe.prepare import prepare
from frontend.recipe.recognizers import train_recognizers
from frontend.recipe.score import score
from frontend.recipe.simulate import simulate
from frontend.recipe.stages import CONF, STAGES

log = logging.getLogger(__name__)

STEPS = [prepare, simulate, beamform, align, fit, enhance, train_recognizers, decode, score]


def _settings_file(recipe: str, given: Path) -> Path:
    """The user's file, or else the one of that name that comes with the recipe."""
    shipped = {path.stem: path for path in sorted((CONF / recipe).glob("*.yaml"))}
    if given.exists():
        return given
    if str(given) not in shipped:
        raise FrontendError(
            f"{given}: neither a file nor one of {recipe}'s settings ({', '.join(shipped)})"
        )
    return shipped[str(given)]


def _config(options: argparse.Namespace) -> Config:
    given = {name: getattr(options, name) for name in ("corpus", "encoding")}
    given = {name: value for name, value in given.items() if value is not None}
    defaults, small = (CONF / options.recipe / f"{own}.yaml" for own in ("default", "synthetic"))
    files = [_settings_file(options.recipe, own) for own in options.config]
    config = read_config([defaults, *files], given)
    if config.corpus is None and small.exists():
        config = read_config([defaults, small, *files], given)
    for name, value in config:
        if isinstance(value, Path) and name != "cache" and not value.exists():
            raise FrontendError(f"{value}: the {name} is not there")
    return config


def _log_to(path: Path) -> None:
    """Everything goes to the stage's log, and all but the detail to the terminal as well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file, terminal = logging.FileHandler(path, encoding="utf-8"), logging.StreamHandler()
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    terminal.setLevel(logging.INFO)
    logger = logging.getLogger("frontend")
    logger.handlers, logger.propagate = [file, terminal], False
    logger.setLevel(logging.DEBUG)


def run_stage(experiment: Experiment, number: int) -> None:
    """Unless it is up to date."""
    heading = f"Stage {number}: {STAGES[number].title}"
    if experiment.is_done(number):
        log.info("%s (up to date)", heading)
        return
    log.info(heading)
    start = time.monotonic()
    experiment.begin(number)
    STEPS[number - 1](experiment)
    experiment.finish(number)
    log.info("  done in %.0f s", time.monotonic() - start)


def run_recipe(options: argparse.Namespace, workers: Workers) -> None:
    """`options` are those of `asr-frontend recipe`."""
    if options.stage > options.stop_stage:
        raise FrontendError("--stage must be at most --stop-stage")
    config, stages = _config(options), range(options.stage, options.stop_stage + 1)
    if 8 in stages and not config.trains_recognizer:
        require("recognizers", f"the recogniser {config.recognizer}")
    root = (options.exp or Path("exp", config.name)).resolve()
    if config.corpus and root.is_relative_to(config.corpus):
        raise FrontendError(f"{root}: --exp must lie outside the corpus")
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    experiment = Experiment(root, config, workers, device)
    for number in stages:
        _log_to(root / "log" / f"{number}-{STAGES[number].folder}.log")
        run_stage(experiment, number)
    if 9 in stages:
        print(f"\n{read_text(experiment.folder(9) / 'results.txt')}", flush=True)
        log.info("The report is %s", experiment.folder(9) / "report.html")
