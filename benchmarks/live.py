"""`Stream` from a cold start against nara_wpe's online WPE: errors, speed, and an hour's run."""

import common

import time
from functools import partial

import joblib
import numpy as np
import psutil
from common import RATE
from conditions import CONDITIONS, Scenes
from errors import UNTOUCHED, Counts, utterances
from nara_wpe.utils import istft, stft
from peer import SHIFT, SIZE, mvdr, online_wpe

from frontend import Stream
from frontend.asr.scoring import bootstrap
from frontend.tables import format_table

PEER, BEAMED, OURS = "online WPE", "then MVDR", "stream"
BLOCK = RATE // 100


def streamed(model, recording):
    stream = Stream(recording.array, model=model, channels=len(recording.samples))
    blocks = np.split(recording.samples, range(BLOCK, recording.samples.shape[1], BLOCK), 1)
    return np.concatenate([*map(stream.process, blocks), stream.flush()])[None]


def peer(wpe, beamed, recording):
    """Its beam is not causal: it has heard the whole utterance."""
    samples = recording.samples
    spectrum = wpe(stft(samples, SIZE, SHIFT).transpose(1, 2, 0)).transpose(1, 2, 0)
    spectrum = mvdr(spectrum, recording.positions, RATE) if beamed else spectrum[:, :1]
    return istft(spectrum.transpose(1, 2, 0), SIZE, SHIFT)[:, : samples.shape[1]].astype(np.float32)


def systems(options):
    wpe = joblib.Memory(options.cache / "peer", verbose=0).cache(online_wpe)
    return {
        UNTOUCHED: lambda r: r.samples[:1],
        PEER: partial(peer, wpe, False),
        BEAMED: partial(peer, wpe, True),
        OURS: partial(streamed, options.model),
    }


def errors(options, conditions):
    names = [UNTOUCHED, PEER, BEAMED, OURS]
    run = [UNTOUCHED, OURS] if options.alone else names
    cells = [(c, n) for c in conditions for n in run if (c, n) != (CONDITIONS[0], BEAMED)]
    counts = Counts.of(options, cells, systems)
    print(counts.summary())
    lines = [["WER %", *names, "stream - online WPE", "% of untouched errors removed"]]
    for own in conditions:
        untouched, ours = (counts.errors([own], name) for name in (UNTOUCHED, OURS))
        removed = bootstrap(untouched - ours, untouched, range(len(ours)))
        values = [counts.value([own], name) for name in names]
        ahead = "" if options.alone else counts.difference([own], OURS, PEER)
        lines.append([own, *values, ahead, str(removed)])
    return lines


def recordings(options, condition, seconds):
    """One talker who speaks for this long."""
    dry = np.hstack([cut.load_audio() for cut in utterances(options)[:20]])[:, : seconds * RATE]
    return Scenes(options.data, options.part, 2, dry)(condition)


def speed(options, conditions):
    lines = [["share of one core", "stream", "online WPE", "times as fast", "slowest block, ms"]]
    for own in conditions:
        recording, times = recordings(options, own, 20), []
        stream = Stream(recording.array, model=options.model)
        for block in np.split(recording.samples, recording.samples.shape[1] // BLOCK, 1):
            start = time.process_time()
            stream.process(block)
            times.append(time.process_time() - start)
        start = time.process_time()
        peer(online_wpe, False, recording)
        ours, theirs = sum(times) / 20, (time.process_time() - start) / 20
        figures = f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}", f"{1000 * max(times):.0f}"
        lines.append([own, *figures])
    return lines


def hour(options, conditions):
    """Each ten minutes have the same four of speech, one of noise and five of digital silence."""
    recording = recordings(options, conditions[0], 60)
    speech, stream = recording.samples, Stream(recording.array, model=options.model)
    noise = 0.1 * speech.std() * np.random.default_rng(0).standard_normal(speech.shape)
    lines = [["minute", "MB", "dB against the input: first minute of speech", "fourth", "noise"]]
    for part in range(6):
        levels = []
        for minute in (*[speech] * 4, noise, *[0 * speech] * 5):
            clean = np.concatenate([stream.process(own) for own in np.split(minute, 600, 1)])
            levels.append(20 * np.log10(clean.std() / minute.std()) if minute.any() else None)
        size = psutil.Process().memory_info().rss / 2**20
        lines.append([str(10 * part + 10), f"{size:.1f}", *(f"{levels[k]:.2f}" for k in (0, 3, 4))])
    return lines


def main():
    tables = {"errors": errors, "speed": speed, "hour": hour}
    parser = common.parser(__doc__)
    parser.set_defaults(rooms=56, language="en", recognizer="facebook/wav2vec2-base-960h")
    parser.add_argument("--table", choices=tables, default="errors")
    parser.add_argument(
        "--conditions", type=int, nargs="+", default=[0, 2, 3], help=f"of {CONDITIONS}"
    )
    parser.add_argument("--alone", action="store_true", help="leave the slow peer out of errors")
    options = parser.parse_args()
    print(format_table(tables[options.table](options, [CONDITIONS[k] for k in options.conditions])))


if __name__ == "__main__":
    main()
