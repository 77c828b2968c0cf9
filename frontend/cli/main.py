"""The entry point. Each command imports what it needs when it runs, so that it starts quickly."""

import argparse
import logging
from collections.abc import Sequence
from functools import partial

from frontend.cli import audio, recipes
from frontend.errors import run_command


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:  # type: ignore[override]
        from importlib.metadata import version

        print(parser.prog, version("asr-frontend"))
        parser.exit()


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(
        "asr-frontend",
        description="A front end for distant speech recognition.",
        epilog="Each command's --help has its options and an example.",
    )
    whole.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = whole.add_subparsers(required=True, metavar="COMMAND")
    audio.add_commands(commands)
    recipes.add_commands(commands)
    return whole


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    logging.basicConfig(format="asr-frontend: %(message)s")
    logging.getLogger("frontend").setLevel(logging.INFO)
    return run_command("asr-frontend", partial(arguments.run, arguments))
