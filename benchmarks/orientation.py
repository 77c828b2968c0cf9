"""How well theta's size is estimated, and how much of true theta's gain in WER that keeps."""

import common

from functools import partial
from itertools import chain

import numpy as np
import shipped
from common import RATE
from conditions import AACHEN, BOTH, REVERB, SUBSETS, Scenes
from scipy import special

from frontend import Frontend
from frontend.asr.pretrained import Pretrained
from frontend.asr.scoring import bootstrap, count_errors
from frontend.facing.orienter import TOLERANCE
from frontend.parallel import parallel_map
from frontend.simulation.directivity import SPEECH, Directivity
from frontend.simulation.meeting import build_turn
from frontend.simulation.room import Room
from frontend.simulation.takes import coloured
from frontend.tables import format_table

ARRAYS = {name: SUBSETS[name] for name in ("1 microphone", "4, ReSpeaker", "8, 20 cm ring")}


def sphere(rng):
    """A vibrating cap on a rigid sphere, by its series. Training never meets this directivity."""
    radius, edge = rng.uniform(0.08, 0.1), np.cos(np.radians(rng.uniform(8, 16)))
    n, angles = np.arange(50)[:, None], np.arange(0.0, 181, 5)
    cap = special.eval_legendre(n - 1, edge) - special.eval_legendre(n + 1, edge)
    modes = cap * (-1j) ** n * special.eval_legendre(n, np.cos(np.radians(angles)))
    ka = 2 * np.pi * radius / 343 * np.outer(SPEECH.frequencies, 2 ** np.linspace(-0.4, 0.4, 5))
    slopes = [
        own(n[:, 0], ka[..., None], derivative=True)
        for own in (special.spherical_jn, special.spherical_yn)
    ]
    powers = np.abs((1 / (slopes[0] + 1j * slopes[1])) @ modes) ** 2
    levels = 10 * np.log10((powers / powers[..., :1]).mean(1))
    return Directivity(SPEECH.frequencies, angles, levels)


VOICES = {"speech table": lambda rng: SPEECH.varied(rng, 0.3), "sphere": sphere}


def scene(options, number, dry):
    """Theta, and the recording and geometry of each array. The voices take turns."""
    rng, voice = common.random_source(options.part, 4, number), list(VOICES.values())[number % 2]
    room = Room(
        rng.uniform([5.5, 4.5, 2.5], [10, 8, 3.5]), rng.uniform(0.4, 1), rng.uniform(0, 0.3)
    )
    theta = rng.uniform(-180, 180)
    meeting = build_turn(room, BOTH, rng.uniform(1, 3), [theta], rng, voice)
    samples = coloured(common.recording(meeting, {0: dry}, rng), 2, rng)
    samples *= 10 ** (rng.standard_normal((len(samples), 1)) / 20)
    return theta, {
        name: (samples[rows], BOTH.subset(np.array(rows))) for name, rows in ARRAYS.items()
    }


def far_scene(options, number, dry):
    """The same, in the scenes of the shipped F-b's table."""
    theta, samples = shipped.far_talker(options, number, dry)
    return theta, {"1 microphone": (samples[:1], None), "4, ReSpeaker": (samples, "respeaker-usb")}


def estimated(options, numbered):
    theta, heard = scene(options, numbered[0], numbered[1].load_audio())
    found = [Frontend(array, options.model).orient(own, RATE) for own, array in heard.values()]
    return [(abs(theta), own.theta, own.confidence) for own in found]


def angles(options, cuts):
    rows = np.array(list(parallel_map(partial(estimated, options), cuts, options.nj)), float)
    numbers = np.arange(len(rows))

    def mean(values):
        return str(bootstrap(values / 100, np.ones(len(values)), range(len(values))))

    lines = [["mean error, degrees", "all", *VOICES, "mean confidence %", "within 30 degrees %"]]
    guess = np.stack([rows[:, 0, 0], np.full(len(rows), 90), np.full(len(rows), 1 / 3)])
    for name, (true, theta, confidence) in zip(
        ["always 90", *ARRAYS], [guess, *rows.transpose(1, 2, 0)], strict=True
    ):
        error = np.abs(np.nan_to_num(theta, nan=90) - true)
        parts = [mean(error[numbers % 2 == k]) for k in range(2)]
        shares = (f"{100 * np.mean(own):.0f}" for own in (confidence, error <= TOLERANCE))
        lines.append([name, mean(error), *parts, *shares])
    return lines


def recognised(options, numbered):
    number, cut = numbered
    theta, heard = (far_scene if options.far else scene)(options, number, cut.load_audio())
    recognize, counts = Pretrained("facebook/wav2vec2-base-960h", "en", options.cache), []
    for samples, array in (heard[list(ARRAYS)[k]] for k in options.arrays):
        enhance = partial(Frontend(array, options.model, "rtf-gain").enhance, samples, RATE)
        texts = [recognize(enhance(own)).text for own in ("unknown", None, theta)]
        counts.append([count_errors(cut.supervisions[0].text, own, "word") for own in texts])
    return counts


def errors(options, cuts):
    rows = np.array(list(parallel_map(partial(recognised, options), cuts, options.nj)))
    names = ["unknown", "estimated", "true", "estimate saves", "true saves", "% of that kept"]
    lines, keys = [["F-b's WER %, by theta", *names]], range(len(rows))
    groups = {list(ARRAYS)[k]: rows[:, j] for j, k in enumerate(options.arrays)}
    for name, own in (groups | {"together": rows.sum(1)} if len(groups) > 1 else groups).items():
        (unknown, estimate, true), words = own[:, :, 0].T, own[:, 0, 1]
        rates = [f"{100 * counts.sum() / words.sum():.1f}" for counts in (unknown, estimate, true)]
        saved = [str(bootstrap(unknown - counts, words, keys)) for counts in (estimate, true)]
        lines.append(
            [name, *rates, *saved, str(bootstrap(unknown - estimate, unknown - true, keys))]
        )
    return lines


def measured(options, cuts):
    """Loudspeakers in measured rooms, which presumably faced the microphones."""
    lines = [["estimated theta", "median", "90th percentile"]]
    scenes = [Scenes(options.data, options.part, k, cut.load_audio()) for k, cut in cuts[:52]]
    for name in (REVERB, AACHEN):
        thetas = [
            Frontend(None, options.model).orient(own(name).samples, RATE).theta for own in scenes
        ]
        lines.append([name, *(f"{own:.0f}" for own in np.percentile(thetas, [50, 90]))])
    return lines


def main():
    tables = {"angles": angles, "errors": errors, "measured": measured}
    parser = common.parser(__doc__)
    parser.set_defaults(rooms=200)
    parser.add_argument("--table", choices=tables, default="angles")
    parser.add_argument("--arrays", type=int, nargs="+", default=[0, 2], help=f"of {list(ARRAYS)}")
    parser.add_argument("--far", action="store_true", help="errors in the scenes of shipped.py")
    options = parser.parse_args()
    cuts = list(chain(*common.speakers(options.data, options.part)))
    order = common.random_source(options.part, 4).permutation(len(cuts))[: options.rooms]
    numbered = shipped.utterances(options) if options.far else [*enumerate(cuts[k] for k in order)]
    print(format_table(tables[options.table](options, numbered)))


if __name__ == "__main__":
    main()
