"""The commands that work on a user's own audio and transcripts."""

import argparse
import logging
from pathlib import Path

from frontend.cli.options import Add, Commands, add_workers, at_least, command, workers_of
from frontend.errors import naming
from frontend.extras import require

log = logging.getLogger(__name__)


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


def _orient(arguments: argparse.Namespace) -> None:
    from frontend.interop.job import Job
    from frontend.interop.labels import orient_path
    from frontend.pipeline import Frontend

    job = Job(Frontend(arguments.array, arguments.model), {}, workers=workers_of(arguments))
    orient_path(arguments.source, arguments.output, job)


def _stream(arguments: argparse.Namespace) -> None:
    from frontend.arrays import load_array
    from frontend.interop.pcm import follow_pipe, run_pipe
    from frontend.stream import Stream

    array = None if arguments.array is None else load_array(arguments.array)
    stream = Stream(array, arguments.rate, arguments.channels, model=arguments.model)
    recorded = getattr(array, "device_channels", None) or stream.channels
    if arguments.channels is None and recorded != stream.channels:
        log.warning(
            "taking %d channels; for the whole device, give --channels %d",
            stream.channels,
            recorded,
        )
    if arguments.theta is not None and Path(arguments.theta).is_fifo():
        follow_pipe(Path(arguments.theta), stream)
    else:
        with naming("--theta"):
            stream.theta = arguments.theta
    run_pipe(stream)


def _adapt(arguments: argparse.Namespace) -> None:
    require("recognizers", "adapt")
    from frontend.adapt import Recognizers, adapt_model

    recognizers = Recognizers.of(arguments.language, arguments.recognizer, arguments.first_pass)
    paths = arguments.source, arguments.target
    adapt_model(*paths, arguments.array, arguments.model, arguments.text, recognizers)


def _score(arguments: argparse.Namespace) -> None:
    from frontend.transcripts import score_files

    files = arguments.reference, arguments.hypothesis, arguments.utt2theta
    print(score_files(*files, arguments.unit, arguments.step))


def _source(add: Add) -> None:
    add(
        "source",
        metavar="IN",
        help="an audio file, - for a pipe, a folder of audio, a Kaldi data folder, "
        "an rspecifier such as scp:wav.scp, or a Lhotse cut manifest",
    )


def _array_options(add: Add, required: bool, noise: bool = True) -> None:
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
    if noise:
        add(
            "--noise",
            type=Path,
            metavar="FILE",
            help="steady noise alone, such as a fan, to discount",
        )


def add_commands(commands: Commands) -> None:
    add = command(
        commands,
        "enhance",
        "beamform and dereverberate",
        _enhance,
        "enhance far.wav clean.wav --array respeaker-usb --theta 90",
        "enhance data/train data/train_clean --nj 8",
    ).add_argument
    _source(add)
    add("target", metavar="OUT", help="of the same kind, in mono; never overwritten")
    _array_options(add, required=False)
    add(
        "--theta",
        metavar="DEG|FILE",
        help="where the face points (0: at the array), a file of `name degrees` lines, "
        "a .csv track of `seconds,degrees`, a folder of tracks, or unknown (default: an estimate)",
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

    add = command(
        commands,
        "features",
        "add feats.scp and cmvn.scp to a Kaldi data folder",
        _features,
        "features data/train --nj 8",
    ).add_argument
    add("folder", type=Path, metavar="DATA", help="a Kaldi data folder of mono audio")
    add_workers(add, jobs=1)

    add = command(
        commands,
        "localize",
        "print who speaks where, as a JSON line every 200 ms",
        _localize,
        "localize meeting.wav --array respeaker-usb --plot azimuths.png",
    ).add_argument
    add("source", type=Path, metavar="IN", help="an audio file")
    _array_options(add, required=True)
    add("--sources", type=int, metavar="N", help="at most this many talkers at once (default: 3)")
    add("--no-tracking", dest="tracking", action="store_false", help="judge each block alone")
    add("--plot", type=Path, metavar="FILE", help="draw azimuth over time, as PNG, SVG or PDF")

    add = command(
        commands,
        "separate",
        "write each talker to a file of their own",
        _separate,
        "separate meeting.wav talkers --array respeaker-usb",
    ).add_argument
    add("source", type=Path, metavar="IN", help="an audio file, or a folder of them")
    add("target", type=Path, metavar="OUTDIR", help="gets NAME-TRACK.wav; nothing is overwritten")
    _array_options(add, required=True)
    add("--sources", type=int, metavar="N", help="the number of talkers, if you know it")
    add("--method", default="mvdr", metavar="NAME", help="mvdr (default), ghdss or delay-and-sum")

    add = command(
        commands,
        "orient",
        "estimate how far the talker faces away, from 0 to 180",
        _orient,
        "orient far.wav --array respeaker-usb",
        "orient data/test --output data/test_labelled",
    ).add_argument
    _source(add)
    _array_options(add, required=False, noise=False)
    add(
        "--output",
        type=Path,
        metavar="OUT",
        help="a labelled copy of a manifest or Kaldi folder; "
        "for other input, a file of `name degrees` lines",
    )
    add_workers(add, jobs=1)

    add = command(
        commands,
        "stream",
        "enhance live 16-bit PCM, from standard input to standard output",
        _stream,
        "stream --array respeaker-usb --channels 6 < far.raw > clean.raw",
    ).add_argument
    _array_options(add, required=False, noise=False)
    add(
        "--channels",
        type=at_least(1),
        metavar="N",
        help="interleaved in the input (default: the array's microphones, or 1)",
    )
    add("--rate", type=int, default=16000, metavar="HZ", help="of sampling (default: 16000)")
    add(
        "--theta",
        metavar="DEG|FILE",
        help="where the face points, a .csv track, a named pipe that takes an angle a line, "
        "or unknown (default: an estimate)",
    )

    add = command(
        commands,
        "adapt",
        "tune a model to your room and array, from a few minutes of speech",
        _adapt,
        "adapt recordings my-room --array respeaker-usb",
    ).add_argument
    _source(add)
    add("target", type=Path, metavar="MODEL_DIR", help="the new model; never overwritten")
    _array_options(add, required=False, noise=False)
    add(
        "--text",
        type=Path,
        metavar="FILE",
        help="lines of `name words...` (default: IN's own transcripts, or else a first pass)",
    )
    add("--language", default="en", metavar="CODE", help="of the speech (default: en)")
    add(
        "--recognizer",
        metavar="NAME",
        help="whose likelihood is raised: a CTC or Whisper model, on Hugging Face or in a folder "
        "(default: facebook/wav2vec2-base-960h for English, or else openai/whisper-base)",
    )
    add(
        "--first-pass",
        metavar="NAME",
        help="another, for missing transcripts (default: openai/whisper-small)",
    )

    add = command(
        commands,
        "score",
        "error rates with bootstrap intervals, by orientation",
        _score,
        "score data/test/text hyp.txt --utt2theta data/test/utt2theta",
    ).add_argument
    add("reference", type=Path, metavar="REF", help="lines of `utterance words...`")
    add("hypothesis", type=Path, metavar="HYP", help="likewise")
    add("--utt2theta", type=Path, metavar="FILE", help="lines of `utterance degrees`")
    add(
        "--step",
        type=at_least(0),
        metavar="DEG",
        help="group by theta's size, to the nearest DEG "
        "(default: 30 if there are over 37 angles, or else 0, for each angle alone)",
    )
    add("--unit", choices=["word", "char"], default="word", help="what to count (default: word)")
