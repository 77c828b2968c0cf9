"""Argument parsing. Each command imports what it needs when it runs, so that it starts quickly."""

import argparse
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from frontend.errors import run_command


def _enhance(arguments: argparse.Namespace) -> None:
    from frontend.interop.batch import enhance_path
    from frontend.interop.job import Job

    job = Job.from_options(
        arguments.array,
        arguments.model,
        arguments.method,
        arguments.theta,
        arguments.azimuth,
        arguments.response,
    )
    enhance_path(arguments.source, arguments.target, job)


def _score(arguments: argparse.Namespace) -> None:
    from frontend.transcripts import score_files

    print(
        score_files(arguments.reference, arguments.hypothesis, arguments.utt2theta, arguments.unit)
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "asr-frontend", description="A front end for distant speech recognition."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "beamform and dereverberate"
    enhance = commands.add_parser("enhance", help=summary, description=f"{summary.capitalize()}.")
    enhance.set_defaults(run=_enhance)
    add = enhance.add_argument
    add(
        "source",
        type=Path,
        metavar="IN",
        help="an audio file, a folder of them, a Kaldi data folder or a Lhotse cut manifest",
    )
    add("target", type=Path, metavar="OUT", help="of the same kind, in mono; never overwritten")
    add("--array", metavar="A", help="a preset, such as respeaker-usb, or a file of `x y z` lines")
    add(
        "--theta",
        metavar="DEG|FILE",
        help="where the face points (0: at the array), or a file of `name degrees` lines",
    )
    add(
        "--model", type=Path, metavar="DIR", help="a model folder (default: the one in the package)"
    )
    add(
        "--method",
        metavar="NAME",
        help="rtf-gain (default), rtf-filter, equalization, true-response or none",
    )
    add("--azimuth", metavar="DEG", help="point the beam here instead of locating the talker")
    add(
        "--response",
        type=Path,
        metavar="FILE",
        help="the room's impulse response, for true-response",
    )

    summary = "error rates with bootstrap intervals, by orientation"
    score = commands.add_parser("score", help=summary, description=f"{summary.capitalize()}.")
    score.set_defaults(run=_score)
    add = score.add_argument
    add("reference", type=Path, metavar="REF", help="lines of `utterance words...`")
    add("hypothesis", type=Path, metavar="HYP", help="likewise")
    add("--utt2theta", type=Path, metavar="FILE", help="lines of `utterance degrees`")
    add("--unit", choices=["word", "char"], default="word", help="what to count (default: word)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    logging.basicConfig(format="asr-frontend: %(message)s")
    logging.getLogger("frontend").setLevel(logging.INFO)
    return run_command("asr-frontend", partial(arguments.run, arguments))
