"""WER before and after the shipped F-b, on dry speech and in unseen rooms."""

import common

from functools import partial
from itertools import chain

import numpy as np
from common import RATE

from frontend import Frontend
from frontend.asr.pretrained import Pretrained
from frontend.asr.scoring import bootstrap, count_errors
from frontend.parallel import parallel_map
from frontend.simulation.directivity import SPEECH
from frontend.simulation.room import Room
from frontend.simulation.scene import build_scene
from frontend.spatial.geometry import PRESETS
from frontend.tables import format_table

DRY, FAR = "dry, untouched", "room, 1 microphone, untouched"


def far_talker(options, number, dry):
    """Theta, and what a ReSpeaker hears."""
    rng = common.random_source(options.part, 2, number)
    room = Room(rng.uniform([7, 5.5, 2.8], [10, 8, 3.5]), rng.uniform(0.4, 1.0))
    theta = rng.uniform(-180, 180)
    scene = build_scene(room, PRESETS["respeaker-usb"], rng.uniform(2, 3), SPEECH, [0, theta], rng)
    return theta, scene.render(dry, 30, rng)[1]


def utterances(options):
    cuts = list(chain(*common.speakers(options.data, options.part)))
    chosen = common.random_source(options.part, 2).permutation(len(cuts))[: options.rooms]
    return [(k, cuts[k]) for k in chosen]


def run(options, numbered):
    number, cut = numbered
    theta, far = far_talker(options, number, dry := cut.load_audio())
    blind, told = (Frontend(array, options.model, "rtf-gain") for array in (None, "respeaker-usb"))
    signals = {
        DRY: dry,
        "dry, enhanced": blind.enhance(dry, RATE),
        FAR: far[:1],
        "room, 1 microphone, --theta unknown": blind.enhance(far[:1], RATE, "unknown"),
        "room, 1 microphone, --theta": blind.enhance(far[:1], RATE, theta),
        "room, 4 microphones, --theta unknown": blind.enhance(far, RATE, "unknown"),
        "room, 4 microphones, --array --theta unknown": told.enhance(far, RATE, "unknown"),
        "room, 4 microphones, --array --theta": told.enhance(far, RATE, theta),
    }
    recognize = Pretrained("facebook/wav2vec2-base-960h", "en", options.cache)
    return {
        name: count_errors(cut.supervisions[0].text, recognize(own).text, "word")
        for name, own in signals.items()
    }


def main():
    parser = common.parser(__doc__)
    parser.set_defaults(rooms=100)
    options = parser.parse_args()
    rows = list(parallel_map(partial(run, options), utterances(options), options.nj, "rooms"))
    chosen = range(len(rows))
    counts = {name: np.array([row[name] for row in rows]).T for name in rows[0]}
    lines = [[f"{len(rows)} utterances", "WER %", "points above untouched"]]
    for name, (errors, words) in counts.items():
        untouched = DRY if name.startswith("dry") else FAR
        change = bootstrap(errors - counts[untouched][0], words, chosen)
        rate = bootstrap(errors, words, chosen)
        lines.append([name, str(rate), "" if name == untouched else str(change)])
    print(format_table(lines))


if __name__ == "__main__":
    main()
