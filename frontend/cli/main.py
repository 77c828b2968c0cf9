"""Argument parsing. Each command imports what it needs when it runs, so that it starts quickly."""

import argparse
import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from frontend.errors import run_command
from frontend.options import Add, add_workers, workers_of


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
        arguments.noise,
        arguments.device,
        workers_of(arguments),
    )
    enhance_path(arguments.source, arguments.target, job)


def _features(arguments: argparse.Namespace) -> None:
    from frontend.interop.kaldi_features import add_features

    add_features(arguments.folder, workers_of(arguments))


def _localize(arguments: argparse.Namespace) -> None:
    from frontend.interop.talkers import localize_file
    from frontend.pipeline import Frontend

    localize_file(
        arguments.source,
        Frontend(arguments.array, arguments.model),
        arguments.sources,
        arguments.tracking,
        arguments.noise,
        arguments.plot,
    )


def _separate(arguments: argparse.Namespace) -> None:
    from frontend.interop.talkers import separate_path
    from frontend.pipeline import Frontend

    separate_path(
        arguments.source,
        arguments.target,
        Frontend(arguments.array, arguments.model),
        arguments.sources,
        arguments.method,
        arguments.noise,
    )


def _score(arguments: argparse.Namespace) -> None:
    from frontend.transcripts import score_files

    print(
        score_files(arguments.reference, arguments.hypothesis, arguments.utt2theta, arguments.unit)
    )


def _array_options(add: Add, required: bool) -> None:
    add(
        "--array",
        metavar="A",
        required=required,
        help="a preset such as respeaker-usb, a file of `x y z` lines, "
        "or an ODAS .cfg, HARK .zip or .sofa file",
    )
    add(
        "--model", type=Path, metavar="DIR", help="a model folder (default: the one in the package)"
    )
    add("--noise", type=Path, metavar="FILE", help="steady noise alone, such as a fan, to discount")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "asr-frontend", description="A front end for distant speech recognition."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, run: Callable[[argparse.Namespace], None]) -> Add:
        own = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        own.set_defaults(run=run)
        return own.add_argument

    add = command("enhance", "beamform and dereverberate", _enhance)
    add(
        "source",
        metavar="IN",
        help="an audio file, - for a pipe, a folder of audio, a Kaldi data folder, "
        "an rspecifier such as scp:wav.scp, or a Lhotse cut manifest",
    )
    add("target", metavar="OUT", help="of the same kind, in mono; never overwritten")
    _array_options(add, required=False)
    add(
        "--theta",
        metavar="DEG|FILE",
        help="where the face points (0: at the array), or a file of `name degrees` lines",
    )
    add(
        "--method",
        metavar="NAME",
        help="learned (default), rtf-gain, rtf-filter, equalization, true-response, "
        "wavelet-extrema, lp-residual or none",
    )
    add("--device", default="cpu", metavar="NAME", help="cpu (default), or cuda for a GPU")
    add("--azimuth", metavar="DEG", help="point the beam here instead of locating the talker")
    add(
        "--response",
        type=Path,
        metavar="FILE",
        help="the room's impulse response, for true-response",
    )
    add_workers(add, jobs=1)

    add = command("features", "add feats.scp and cmvn.scp to a Kaldi data folder", _features)
    add("folder", type=Path, metavar="DATA", help="a Kaldi data folder of mono audio")
    add_workers(add, jobs=1)

    add = command("localize", "print who speaks where, as a JSON line every 200 ms", _localize)
    add("source", type=Path, metavar="IN", help="an audio file")
    _array_options(add, required=True)
    add("--sources", type=int, metavar="N", help="at most this many talkers at once (default: 3)")
    add("--no-tracking", dest="tracking", action="store_false", help="judge each block alone")
    add("--plot", type=Path, metavar="FILE", help="draw azimuth over time, as PNG, SVG or PDF")

    add = command("separate", "write each talker to a file of their own", _separate)
    add("source", type=Path, metavar="IN", help="an audio file, or a folder of them")
    add("target", type=Path, metavar="OUTDIR", help="gets NAME-TRACK.wav; nothing is overwritten")
    _array_options(add, required=True)
    add("--sources", type=int, metavar="N", help="the number of talkers, if you know it")
    add("--method", default="mvdr", metavar="NAME", help="mvdr (default), ghdss or delay-and-sum")

    add = command("score", "error rates with bootstrap intervals, by orientation", _score)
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
