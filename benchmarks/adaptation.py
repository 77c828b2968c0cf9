"""WER before and after `adapt`. Half the speakers supply its speech, and the others are scored."""

import common

import tempfile
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from common import RATE
from conditions import EARS, with_response
from scipy import signal

from frontend import Frontend
from frontend.adapt import Recognizers, adapt_model
from frontend.asr.pretrained import Pretrained
from frontend.asr.scoring import bootstrap, count_errors
from frontend.interop.audio import write_audio
from frontend.parallel import parallel_map
from frontend.spatial.geometry import PRESETS
from frontend.tables import format_table

HALL, SHELL = "RT60 1.8 s, 1 microphone", "1 microphone behind a shell"
ROOMS = {
    "test": [HALL, SHELL, "REVERB Small", "REVERB Large", "Aachen stairway"],
    "tune": [HALL, SHELL, "REVERB Medium", "Aachen stairway"],
}
SEATS, ADAPTING_SECONDS = 4, 150


def seats(options, room, rng):
    """A meeting for each place that the talkers stand in, and the array's name."""
    if room in (HALL, SHELL):
        meeting = common.hall(PRESETS["mono"], SEATS, 15, rng, 1.8 if room == HALL else 0.6)
        return [replace(meeting, responses=own[None]) for own in meeting.responses], None
    if room.startswith("REVERB"):
        paths, array = (options.data / "rirs/reverb2014").glob(f"*{room.split()[1]}*"), "reverb"
    else:
        paths, array = (options.data / "rirs/aachen_stairway").glob("*.flac"), None
        paths = [own for own in paths if own.name.startswith("1m") == (options.part == "tune")]
    meeting = common.hall(PRESETS[array] if array else EARS, 1, 0, rng)
    return [with_response(meeting, path) for path in sorted(paths)], array


def through_shell(samples):
    """A cavity that resonates at 700 Hz, and above that loses 12 dB an octave."""
    resonance = 2 * np.pi * 700
    shell = signal.bilinear([resonance**2], [1, resonance / 3, resonance**2], RATE)
    return signal.lfilter(*shell, samples) + 0.01 * samples


def run(options, room):
    rng = common.random_source(options.part, 5, ROOMS[options.part].index(room))
    meetings, array = seats(options, room, rng)

    def spoken(speakers):
        cuts = list(chain(*speakers))
        for k in rng.permutation(len(cuts)):
            meeting = meetings[rng.integers(len(meetings))]
            samples = common.recording(meeting, {0: cuts[k].load_audio()}, rng)
            samples = through_shell(samples) if room == SHELL else samples
            yield cuts[k].supervisions[0].text, samples.astype(np.float32)

    speakers = common.speakers(options.data, options.part)
    scored = [own for own, _ in zip(spoken(speakers[1::2]), range(options.rooms), strict=False)]
    recognize = Pretrained(options.recognizer, "en", options.cache)

    def counts(model):
        enhance = Frontend(array, model).enhance
        texts = ((text, recognize(enhance(own, RATE)[:1]).text) for text, own in scored)
        return np.array([count_errors(*own, "word") for own in texts]).T

    before, words = counts(options.model)
    line, keys = [room, f"{100 * before.sum() / words.sum():.1f}"], range(len(words))
    with tempfile.TemporaryDirectory() as name:
        folder, texts, length = Path(name), [], 0
        for k, (text, samples) in enumerate(spoken(speakers[::2])):
            write_audio(folder / f"audio/{k}.wav", samples, RATE, "FLOAT")
            texts.append(f"{k} {text}\n")
            if (length := length + samples.shape[1]) > ADAPTING_SECONDS * RATE:
                break
        (folder / "text").write_text("".join(texts))
        for given in options.transcripts:
            text, model = folder / "text" if given == "yes" else None, folder / given
            trial = adapt_model(
                str(folder / "audio"), model, array, options.model, text, Recognizers.of("en")
            )
            change = bootstrap(counts(model)[0] - before, words, keys)
            line += [
                f"{trial.likelihood.after - trial.likelihood.before:.2f}",
                str(change) if trial.improves else "old kept",
            ]
    return line


def main():
    parser = common.parser(__doc__)
    parser.set_defaults(rooms=50)
    parser.add_argument("--conditions", type=int, nargs="+", help=f"default: all of {ROOMS}")
    parser.add_argument("--transcripts", choices=["yes", "no"], nargs="+", default=["yes", "no"])
    parser.add_argument("--recognizer", default="facebook/wav2vec2-base-960h", help="that scores")
    options = parser.parse_args()
    rooms = [ROOMS[options.part][k] for k in options.conditions or range(len(ROOMS[options.part]))]
    heads = ((f"transcripts {own}: likelihood gain", "WER change") for own in options.transcripts)
    lines = parallel_map(partial(run, options), rooms, options.nj)
    print(format_table([["room", "WER % before", *chain(*heads)], *lines]))


if __name__ == "__main__":
    main()
