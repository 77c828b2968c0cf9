"""WER of two talkers at once, after each separator and after pyroomacoustics' AuxIVA."""

import common

import time
from functools import partial
from itertools import permutations

import numpy as np
import pyroomacoustics as pra
from common import RATE

from frontend import Frontend
from frontend.asr.pretrained import Pretrained
from frontend.asr.scoring import bootstrap, count_errors
from frontend.parallel import parallel_map
from frontend.signal.stft import Stft
from frontend.spatial.geometry import PRESETS
from frontend.tables import format_table

OURS = "separate (MVDR, then dereverberation)"


def auxiva(samples):
    """The two loudest of its eight outputs.

    On tuning speech this beat the overdetermined form, windows of 64 and 256 ms, and 60 iterations.
    The Gaussian model met singular matrices.
    """

    def step(spectrum, state):
        frames = spectrum.transpose(2, 0, 1).astype(complex)
        return pra.bss.auxiva(frames, n_iter=20).transpose(1, 2, 0), state

    outputs = Stft(RATE, shift=0.032).process(samples, step, None, [0])
    return sorted(outputs, key=np.std)[-2:]


def systems(model):
    def ours(samples, method, after):
        return list(Frontend("reverb", model, after).separate(samples, RATE, 2, method).values())

    return {
        "AuxIVA": auxiva,
        "GHDSS alone": partial(ours, method="ghdss", after="none"),
        OURS: partial(ours, method="mvdr", after="learned"),
    }


def scene(options, room):
    """Two utterances that start together, of about one length, 60 degrees or more apart."""
    rng, talkers = (
        common.random_source(options.part, 1, room),
        common.speakers(options.data, options.part),
    )
    first, second = (talkers[k] for k in rng.permutation(len(talkers))[:2])
    cuts = [first[rng.integers(len(first))]]
    cuts.append(min(second, key=lambda cut: abs(cut.duration - cuts[0].duration)))
    length = max(cut.num_samples for cut in cuts)
    voices = [np.pad(cut.load_audio(), ((0, 0), (0, length - cut.num_samples))) for cut in cuts]
    meeting = common.hall(PRESETS["reverb"], 2, 60, rng, options.rt60)
    return common.recording(meeting, dict(enumerate(voices)), rng), [
        cut.supervisions[0].text for cut in cuts
    ]


def errors(recognize, voices, texts):
    """With the better pairing of outputs and talkers. A missing output is all deletions."""
    heard = [recognize(voice[None].astype(np.float32)).text for voice in voices]
    return min(
        sum(count_errors(text, own, "word")[0] for text, own in zip(texts, order, strict=True))
        for order in permutations([*heard, "", ""][:2])
    )


def run(options, room):
    samples, texts = scene(options, room)
    recognize, row = Pretrained("facebook/wav2vec2-base-960h", "en", options.cache), {}
    for name, system in systems(options.model).items():
        start = time.process_time()
        voices = system(samples)
        seconds = time.process_time() - start
        row[name] = errors(recognize, voices, texts), seconds
    return row, sum(len(text.split()) for text in texts), samples.shape[1] / RATE


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--rt60", type=float, default=0.9)
    options = parser.parse_args()
    rooms = range(options.rooms)
    rows, words, durations = zip(
        *parallel_map(partial(run, options), rooms, 2, "rooms"), strict=True
    )
    lines = [[f"{sum(words)} words", "WER %", "points above ours", "x real time"]]
    for name in rows[0]:
        counts, seconds = zip(*(row[name] for row in rows), strict=True)
        extra = np.subtract(counts, [row[OURS][0] for row in rows])
        rates = (
            bootstrap(counts, words, rooms),
            "" if name == OURS else bootstrap(extra, words, rooms),
        )
        lines.append([name, *map(str, rates), f"{sum(durations) / sum(seconds):.0f}"])
    print(format_table(lines))


if __name__ == "__main__":
    main()
