"""The commands `recipe` and `train`, which are what each recipes/*/run.sh calls."""

import argparse
import os
from functools import partial
from importlib import import_module
from pathlib import Path

from frontend.cli.options import Add, Commands, add_jobs, add_workers, at_least, command, workers_of
from frontend.extras import require
from frontend.parallel import become_a_job
from frontend.recipe.stages import CONF, STAGES

_JOBS = min(os.process_cpu_count() or 1, 8)
_DEFAULT = "(default: %(default)s)"


def _start(arguments: argparse.Namespace, purpose: str) -> None:
    require("recipes", purpose)
    become_a_job()
    from frontend.signal.compute import check_device

    check_device(arguments.device or "cpu")


def _recipe(arguments: argparse.Namespace) -> None:
    _start(arguments, "a recipe")
    from frontend.recipe.runner import run_recipe

    run_recipe(arguments, workers_of(arguments))


def _train(module: str, arguments: argparse.Namespace) -> None:
    _start(arguments, "training")
    import_module(f"frontend.recipe.networks.{module}").train(arguments)


def _add_recipe(commands: Commands) -> None:
    parser = command(
        commands,
        "recipe",
        "go from a corpus to a model, error rates by face orientation and a report",
        _recipe,
        "recipe",
        "recipe an4 --corpus an4 --config quick",
    )
    stages = "".join(f"  {number}  {stage.title}\n" for number, stage in STAGES.items())
    parser.epilog, add = f"stages:\n{stages}\n{parser.epilog}", parser.add_argument
    names = sorted(own.name for own in CONF.glob("*/"))
    add(
        "recipe",
        nargs="?",
        default="jnas",
        choices=names,
        metavar="RECIPE",
        help=f"{', '.join(names)} {_DEFAULT}",
    )
    add("--corpus", type=Path, metavar="DIR", help="the corpus (JNAS is synthesised without it)")
    add("--exp", type=Path, metavar="DIR", help="where outputs go (default: exp/RECIPE)")
    add("--stage", type=int, default=1, choices=STAGES, metavar="N", help="the first stage to run")
    add("--stop-stage", type=int, default=max(STAGES), choices=STAGES, metavar="N", help="the last")
    add(
        "--config",
        type=Path,
        metavar="FILE",
        action="append",
        default=[],
        help="YAML settings to override, or the name of some that come with the recipe",
    )
    add(
        "--encoding",
        metavar="NAME",
        help="of JNAS transcripts, and your lexicon and LM (default: utf-8)",
    )
    add("--device", metavar="NAME", help="cpu or cuda, to train on (default: a GPU, if any)")
    add_workers(add, _JOBS)


def _network(
    networks: Commands, name: str, summary: str, example: str, steps: int, batch: int
) -> argparse.ArgumentParser:
    run = partial(_train, name.replace("-", "_"))
    parser = command(networks, name, summary, run, f"train {name} {example}")
    add, count = parser.add_argument, partial(parser.add_argument, type=at_least(1), metavar="N")
    add("--exp", type=Path, default=Path("exp", name), metavar="DIR", help=f"outputs {_DEFAULT}")
    count("--steps", default=steps, help=f"of training {_DEFAULT}")
    count("--batch", default=batch, help=f"examples a step {_DEFAULT}")
    add("--device", default="cpu", metavar="NAME", help="cpu (default), or cuda for a GPU")
    add_jobs(add, _JOBS)
    return parser


def _in_rooms(
    networks: Commands, name: str, summary: str, rooms: int, steps: int, batch: int
) -> Add:
    """For one of a model's networks, which is trained in simulated rooms."""
    add = _network(
        networks, name, summary, "--speech dry --noise fan.wav", steps, batch
    ).add_argument
    add("--speech", type=Path, nargs="+", required=True, help="folders or files of dry speech")
    add("--noise", type=Path, nargs="+", default=[], help="recordings without speech, likewise")
    add("--model", type=Path, help=f"the model to add the {name} to (default: the shipped one)")
    add("--rooms", type=at_least(1), default=rooms, help=f"to simulate {_DEFAULT}")
    add("--seed", type=at_least(0), default=0, help=f"of the rooms {_DEFAULT}")
    return add


def _add_train(commands: Commands) -> None:
    networks = command(
        commands, "train", "train a network of your own", None, "train localizer --speech dry"
    ).add_subparsers(required=True, metavar="NETWORK")
    _in_rooms(networks, "localizer", "the localiser, for any array", 600, 6000, 6)
    _in_rooms(networks, "orienter", "the estimate of theta", 1200, 2000, 128)

    add = _in_rooms(networks, "estimator", "the default chain's learned stage", 560, 4400, 12)
    add("--adapt", action="store_true", help="start from the model's estimator, not from nothing")
    add("--live", action="store_true", help="train the causal one, which `stream` uses")
    add("--rate", type=float, default=0.004, help=f"of learning {_DEFAULT}")
    add("--alignments", type=Path, metavar="EXP", help="a corpus recipe's folder, for its HMM")
    add("--state-weight", type=float, default=0.0, help="of the HMM's states in the loss")

    summary = "the localiser of Takeda and Komatani (2016), for one array"
    parser = _network(networks, "dnn-ssl", summary, "--speech dry-train dry-test", 400, 96)
    job, add = parser.add_mutually_exclusive_group(required=True).add_argument, parser.add_argument
    job("--speech", type=Path, nargs=2, metavar=("TRAIN", "TEST"), help="dry speech, for Table 2")
    job(
        "--recordings",
        type=Path,
        metavar="DIR",
        help="Kaldi folders train and test, with utt2label",
    )
    job("--label", type=Path, metavar="FILE", help="label audio with what --recordings trained")
    add("--takes", type=at_least(1), default=8, help=f"of 4 s, at each position {_DEFAULT}")
    add("--random-start", action="store_true", help="start the activators as the paper does")
    add("--room", choices=["tune", "test"], default="test", help="the reverberant room to score in")


def add_commands(commands: Commands) -> None:
    _add_recipe(commands)
    _add_train(commands)
