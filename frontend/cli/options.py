"""What the commands' parsers share."""

import argparse
from collections.abc import Callable

from frontend.parallel import Cluster, Workers

Add = Callable[..., argparse.Action]
Commands = argparse._SubParsersAction
Run = Callable[[argparse.Namespace], None]


def command(
    commands: Commands, name: str, summary: str, run: Run | None, *examples: str
) -> argparse.ArgumentParser:
    """`examples` are command lines, less the program's name."""
    lines = "".join(f"\n  asr-frontend {own}" for own in examples)
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example{'s' * (len(examples) > 1)}:{lines}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    return parser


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
