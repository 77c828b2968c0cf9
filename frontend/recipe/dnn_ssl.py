"""The localiser of Takeda and Komatani (2016): their Table 2, or your own recordings and labels."""

import argparse
from pathlib import Path

from frontend.options import add_jobs, at_least
from frontend.recipe.labelled import label_file, train_on_labels
from frontend.recipe.nao_table import Table
from frontend.recipe.runner import JOBS, add_device, run_script
from frontend.recipe.sounds import sound_files
from frontend.training.activators import Schedule


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("run.sh", description=__doc__)
    job, add = parser.add_mutually_exclusive_group(required=True).add_argument, parser.add_argument
    job("--speech", type=Path, nargs=2, metavar=("TRAIN", "TEST"), help="folders of dry speech")
    job(
        "--recordings",
        type=Path,
        metavar="DIR",
        help="Kaldi folders train and test, with utt2label",
    )
    job("--label", type=Path, metavar="FILE", help="label audio with what --recordings trained")
    add("--exp", type=Path, default=Path("exp/dnn-ssl"), help="where outputs go")
    add("--steps", type=at_least(1), default=400, help="of training (default: %(default)s)")
    add(
        "--batch",
        type=at_least(1),
        default=Schedule.batch,
        help="blocks a step (default: %(default)s)",
    )
    add(
        "--takes",
        type=at_least(1),
        default=8,
        help="of 4 s, at each position (default: %(default)s)",
    )
    add(
        "--random-start",
        action="store_true",
        help="start the activators at random, as the paper does",
    )
    add("--room", choices=["tune", "test"], default="test", help="the reverberant room to score in")
    add_device(parser)
    add_jobs(add, JOBS)
    return parser


def _run(options: argparse.Namespace) -> None:
    network = options.exp / "network.safetensors"
    plan = Schedule(options.steps, options.batch, options.random_start, options.device)
    if options.label:
        print(*label_file(network, options.label), sep="\n")
    elif options.recordings:
        print(train_on_labels(options.recordings, network, plan))
    else:
        training, tested = (sound_files([folder]) for folder in options.speech)
        table = Table(training, options.takes, plan, options.exp)
        print(table.run(tested, options.room, options.nj))


def main() -> None:
    run_script(_parser(), _run)
