"""Recognition errors after the default chain and after the peer chain, on the same recordings."""

import common

from dataclasses import dataclass
from functools import partial
from itertools import chain

import joblib
import numpy as np
from common import RATE
from conditions import CONDITIONS, MILD, REVERB, AACHEN, Recording, Scenes
from peer import peer_chain
from stages import ABLATIONS

from frontend import Frontend
from frontend.asr.pretrained import Pretrained
from frontend.asr.scoring import bootstrap, count_errors
from frontend.corpora.public import prepare_common_voice
from frontend.parallel import parallel_map
from frontend.tables import format_table

DRY, MONO = "dry speech", CONDITIONS[0]
UNTOUCHED, PEER, OURS = "untouched", "peer", "ours"
OTHER = "the other model"


def systems(options):
    peer = joblib.Memory(options.cache / "peer", verbose=0).cache(peer_chain)
    return {
        UNTOUCHED: lambda r: r.samples[:1],
        PEER: lambda r: peer(r.samples, r.positions),
        OURS: lambda r: Frontend(r.array, options.model).enhance(r.samples, RATE),
        OTHER: lambda r: Frontend(r.array, options.other).enhance(r.samples, RATE),
    } | {name: partial(stage, options.model) for name, stage in ABLATIONS.items()}


def utterances(options):
    if options.language == "ja":
        listed = prepare_common_voice(options.data / "common_voice_ja")[options.part]
        cuts = [own.cut() for own in listed]
        cuts = [cut.resample(RATE) for cut in sorted(cuts, key=lambda cut: cut.id)]
    else:
        cuts = list(chain(*common.speakers(options.data, options.part)))
    order = common.random_source(options.part, 3).permutation(len(cuts))
    return [cuts[k] for k in order[: options.rooms]]


def recognised(options, systems, cells, numbered):
    """For each (condition, system): errors, the reference's length, and if the output ran away."""
    number, cut = numbered
    scenes = Scenes(options.data, options.part, number, cut.load_audio()[:1])
    recordings = {DRY: Recording(scenes.dry, None, np.zeros((1, 3)), None)}
    recognize, run = (
        Pretrained(options.recognizer, options.language, options.cache),
        systems(options),
    )
    counts = {}
    for condition, system in cells:
        if condition not in recordings:
            recordings[condition] = scenes(condition)
        heard = recognize(run[system](recordings[condition]))
        unit = "char" if options.language == "ja" else "word"
        counts[condition, system] = (
            *count_errors(cut.supervisions[0].text, heard.text, unit),
            heard.runaway,
        )
    return counts


@dataclass(frozen=True)
class Counts:
    """Intervals come from resampling the utterances, with all their scenes together."""

    cells: dict

    @staticmethod
    def of(options, cells, systems=systems):
        work = partial(recognised, options, systems, [(DRY, UNTOUCHED), *cells])
        rows = list(
            parallel_map(work, list(enumerate(utterances(options))), options.nj, "utterances")
        )
        return Counts({cell: np.array([row[cell] for row in rows]).T for cell in rows[0]})

    def errors(self, conditions, system):
        return sum(self.cells[condition, system][0] for condition in conditions)

    def added(self, conditions, system):
        return self.errors(conditions, system) - len(conditions) * self.errors([DRY], UNTOUCHED)

    def rate(self, errors, scenes=1):
        return bootstrap(errors, scenes * self.cells[DRY, UNTOUCHED][1], range(len(errors)))

    def value(self, conditions, system):
        if not all((condition, system) in self.cells for condition in conditions):
            return ""
        return f"{self.rate(self.errors(conditions, system), len(conditions)).value:.1f}"

    def difference(self, conditions, system, other):
        extra = self.errors(conditions, system) - self.errors(conditions, other)
        return str(self.rate(extra, len(conditions)))

    def summary(self):
        errors, lengths, _ = self.cells[DRY, UNTOUCHED]
        runaways = [f"{cell}: {own[2].sum()}" for cell, own in self.cells.items() if own[2].any()]
        return (
            f"{len(errors)} utterances, {lengths.sum()} units; dry speech {self.rate(errors)}; "
            f"runaway outputs: {', '.join(runaways) or 'none'}"
        )


def against_the_peer(options, conditions):
    cells = [(own, system) for own in conditions for system in (PEER, OURS)]
    alone = [(own, UNTOUCHED) for own in conditions if own in (MONO, REVERB, AACHEN)]
    counts = Counts.of(options, cells + alone)
    groups = {own: [own] for own in conditions}
    if len(arrays := [own for own in conditions if own != MONO]) > 1:
        groups["all arrays"] = arrays
    lines = [["% errors", UNTOUCHED, PEER, OURS, "ours - peer", "added, % of the peer's"]]
    for name, own in groups.items():
        ours, peer = counts.added(own, OURS), counts.added(own, PEER)
        values = [counts.value(own, system) for system in (UNTOUCHED, PEER, OURS)]
        share = bootstrap(ours, peer, range(len(ours)))
        lines.append([name, *values, counts.difference(own, OURS, PEER), str(share)])
    return counts, lines


def harm(options, _):
    conditions = [DRY, *MILD]
    counts = Counts.of(
        options, [(own, system) for own in conditions for system in (UNTOUCHED, OURS)]
    )
    lines = [["% errors", UNTOUCHED, OURS, "ours - untouched"]]
    for own in conditions:
        values = [counts.value([own], system) for system in (UNTOUCHED, OURS)]
        lines.append([own, *values, counts.difference([own], OURS, UNTOUCHED)])
    return counts, lines


def ablation(options, conditions):
    names = [OURS, *([OTHER] if options.other else options.ablations)]
    counts = Counts.of(options, [(own, name) for own in conditions for name in names])
    lines = [["% errors", *chain(*((own, "above ours") for own in conditions))]]
    for name in names:
        pairs = ((counts.value([c], name), counts.difference([c], name, OURS)) for c in conditions)
        lines.append([name, *chain(*pairs)])
    return counts, lines


def main():
    tables = {"peer": against_the_peer, "harm": harm, "ablation": ablation}
    parser = common.parser(__doc__)
    parser.set_defaults(rooms=56)
    numbered = "; ".join(f"{k}: {own}" for k, own in enumerate(CONDITIONS))
    parser.add_argument("--table", choices=tables, default="peer")
    parser.add_argument("--conditions", type=int, nargs="+", help=f"default: all. {numbered}")
    parser.add_argument("--ablations", choices=ABLATIONS, nargs="+", default=list(ABLATIONS))
    parser.add_argument("--other", metavar="MODEL", help="to compare, in place of the ablations")
    parser.add_argument("--recognizer", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--language", choices=["en", "ja"], default="en")
    options = parser.parse_args()
    conditions = [CONDITIONS[k] for k in options.conditions or range(len(CONDITIONS))]
    counts, lines = tables[options.table](options, conditions)
    print(counts.summary(), format_table(lines), sep="\n")


if __name__ == "__main__":
    main()
