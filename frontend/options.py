"""Options that the command and the recipes share."""

import argparse
from collections.abc import Callable

from frontend.parallel import Cluster, Workers

Add = Callable[..., argparse.Action]


def at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer


def add_jobs(add: Add, jobs: int) -> None:
    add(
        "--nj", type=at_least(1), default=jobs, metavar="N", help=f"parallel jobs (default: {jobs})"
    )


def add_workers(add: Add, jobs: int) -> None:
    add_jobs(add, jobs)
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler to run on; or slurm or sge, to submit --nj workers there",
    )


def workers_of(arguments: argparse.Namespace) -> Workers:
    return Cluster(arguments.scheduler, arguments.nj) if arguments.scheduler else arguments.nj
