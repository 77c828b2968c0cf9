"""The command line that every stage's script shares."""

import argparse
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import torch

from frontend.errors import FrontendError, run_command
from frontend.model import save_with_network
from frontend.options import add_jobs, add_workers, at_least, workers_of
from frontend.recipe.config import read_config
from frontend.recipe.experiment import STAGES, Experiment
from frontend.signal.compute import DEVICES, check_device

log = logging.getLogger(__name__)

Step = Callable[[Experiment], None]

JOBS = min(joblib.cpu_count(), 8)


def add_device(parser: argparse.ArgumentParser, default: str = "cpu") -> None:
    def present(name: str) -> str:
        try:
            check_device(name)
        except FrontendError as error:
            raise argparse.ArgumentTypeError(error) from error
        return name

    parser.add_argument(
        "--device", type=present, choices=DEVICES, default=default, help="to train networks on"
    )


def add_training_options(
    parser: argparse.ArgumentParser, network: str, rooms: int, steps: int, batch: int
) -> None:
    """For a recipe that trains one of a model's networks in simulated rooms."""
    add = parser.add_argument
    add("--speech", type=Path, nargs="+", required=True, help="folders or files of dry speech")
    add("--noise", type=Path, nargs="+", default=[], help="recordings without speech, likewise")
    add("--exp", type=Path, default=Path("exp", network), help="where the folder `model` goes")
    add("--model", type=Path, help=f"the model to add the {network} to (default: the shipped one)")
    add("--rooms", type=at_least(1), default=rooms, help="to simulate (default: %(default)s)")
    add("--steps", type=at_least(1), default=steps, help="of training (default: %(default)s)")
    add("--batch", type=at_least(1), default=batch, help="excerpts a step (default: %(default)s)")
    add("--seed", type=at_least(0), default=0)
    add_device(parser)
    add_jobs(add, JOBS)


def save_trained(
    options: argparse.Namespace, network: str, parameters: dict[str, np.ndarray], settings: dict
) -> None:
    """Where `add_training_options` says."""
    save_with_network(options.exp / "model", options.model, network, parameters, settings)
    log.info("The model is in %s", options.exp / "model")


def run_script(parser: argparse.ArgumentParser, run: Callable[[argparse.Namespace], None]) -> None:
    """For a recipe without stages."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("frontend").setLevel(logging.INFO)
    sys.exit(run_command("run.sh", lambda: run(parser.parse_args())))


def _parser() -> argparse.ArgumentParser:
    stages = "\n".join(f"  {number}  {stage.title}" for number, stage in STAGES.items())
    parser = argparse.ArgumentParser(
        "run.sh",
        description="From a corpus to error rates by face orientation.",
        epilog=f"stages:\n{stages}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--defaults", type=Path, required=True, help=argparse.SUPPRESS)
    add("--corpus", type=Path, metavar="DIR", help="the corpus (JNAS is synthesised without it)")
    add("--exp", type=Path, metavar="DIR", help="where outputs go (default: exp/RECIPE)")
    add("--stage", type=int, default=1, choices=STAGES, metavar="N", help="the first stage to run")
    add("--stop-stage", type=int, default=max(STAGES), choices=STAGES, metavar="N", help="the last")
    add_workers(add, JOBS)
    add_device(parser, "cuda" if torch.cuda.is_available() else "cpu")
    add(
        "--config",
        type=Path,
        metavar="FILE",
        action="append",
        default=[],
        help="YAML settings to override",
    )
    add(
        "--encoding",
        metavar="NAME",
        help="of JNAS transcripts, and your lexicon and LM (default: utf-8)",
    )
    return parser


def _experiment(arguments: argparse.Namespace) -> Experiment:
    if arguments.stage > arguments.stop_stage:
        raise FrontendError("--stage must be at most --stop-stage")
    options = {name: getattr(arguments, name) for name in ("corpus", "encoding")}
    options = {name: value for name, value in options.items() if value is not None}
    config = read_config([arguments.defaults, *arguments.config], options)
    if config.corpus is None and (small := arguments.defaults.with_name("synthetic.yaml")).exists():
        config = read_config([arguments.defaults, small, *arguments.config], options)
    for name, value in config:
        if isinstance(value, Path) and name != "cache" and not value.exists():
            raise FrontendError(f"{value}: the {name} is not there")
    root = (arguments.exp or Path("exp", config.name)).resolve()
    if config.corpus and root.is_relative_to(config.corpus.resolve()):
        raise FrontendError(f"{root}: --exp must lie outside the corpus")
    return Experiment(root, config, workers_of(arguments), arguments.device)


def _log_to(path: Path) -> None:
    """Everything goes to the stage's log, and all but the detail to the terminal as well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file, terminal = logging.FileHandler(path, encoding="utf-8"), logging.StreamHandler()
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    terminal.setLevel(logging.INFO)
    logger = logging.getLogger("frontend")
    logger.handlers, logger.propagate = [file, terminal], False
    logger.setLevel(logging.DEBUG)


def run_stage(number: int, step: Step, show: Step | None = None) -> None:
    """Run `step` if the command line asks for this stage and it is not up to date, then `show`."""

    def command() -> None:
        arguments = _parser().parse_args()
        experiment = _experiment(arguments)
        if not arguments.stage <= number <= arguments.stop_stage:
            return
        _log_to(experiment.root / "log" / f"{number}-{STAGES[number].folder}.log")
        heading = f"Stage {number}: {STAGES[number].title}"
        if experiment.is_done(number):
            log.info("%s (up to date)", heading)
        else:
            log.info(heading)
            start = time.monotonic()
            experiment.begin(number)
            step(experiment)
            experiment.finish(number)
            log.info("  done in %.0f s", time.monotonic() - start)
        if show:
            show(experiment)

    if status := run_command("run.sh", command):
        sys.exit(status)
