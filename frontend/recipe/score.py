"""Stage 9: error rates by row, distance and orientation, and paired comparisons with one row."""

from dataclasses import dataclass
from functools import cache, partial

from frontend.asr.scoring import Rate, Unit, bootstrap, count_errors
from frontend.asr.text import morphemes
from frontend.files import atomic, write_text
from frontend.parallel import parallel_map
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment
from frontend.recipe.report.figures import rates_by_theta
from frontend.recipe.report.page import write_page
from frontend.recipe.report.results import ALL, Cell, Comparison, Results
from frontend.recipe.report.tables import format_results, write_csvs
from frontend.recipe.rows import HEADLINE, ROWS


@dataclass(frozen=True)
class _Scored:
    """`counts` holds the errors and the reference's length, in each unit."""

    id: str
    utterance: str
    distance: str
    theta: str
    counts: dict[Unit, tuple[int, int]]
    runaway: bool


def _scored(experiment: Experiment, units: list[Unit], name: str) -> list[_Scored]:
    config, scored = experiment.config, []
    # A pretrained model writes Japanese without spaces, so both texts are split in the same way.
    split = cache(morphemes) if config.language == "ja" and not config.trains_recognizer else str
    for cut in experiment.cuts(8, name):
        text, labels = cut.supervisions[0].text, cut.supervisions[0].custom
        distance, theta = (
            ALL if labels.get(key) is None else f"{labels[key]:g}" for key in ("distance", "angle")
        )
        counts = {
            unit: count_errors(split(text), split(labels["hypothesis"]), unit) for unit in units
        }
        scored.append(
            _Scored(
                cut.id, labels.get("utterance", cut.id), distance, theta, counts, labels["runaway"]
            )
        )
    return scored


def _conditions(scored: list[_Scored]) -> dict[tuple[str, str], list[int]]:
    """The members of each (distance, theta), with `ALL` for a whole row or column of them."""

    def values(found: set[str]) -> list[str]:
        return [*sorted(found - {ALL}, key=float), ALL]

    members = {
        (distance, theta): [
            k
            for k, s in enumerate(scored)
            if distance in (ALL, s.distance) and theta in (ALL, s.theta)
        ]
        for distance in values({s.distance for s in scored})
        for theta in values({s.theta for s in scored})
    }
    return {condition: own for condition, own in members.items() if own}


def _rate(scored: list[_Scored], unit: Unit) -> Rate:
    errors, lengths = zip(*(s.counts[unit] for s in scored), strict=True)
    return bootstrap(errors, lengths, [s.utterance for s in scored])


def _compare(other: list[_Scored], proposed: dict[str, _Scored], unit: Unit) -> Comparison:
    errors, lengths = zip(*(s.counts[unit] for s in other), strict=True)
    saved = [s.counts[unit][0] - proposed[s.id].counts[unit][0] for s in other]
    utterances = [s.utterance for s in other]
    return Comparison(bootstrap(saved, lengths, utterances), bootstrap(saved, errors, utterances))


def _summary(
    config: Config, proposed: dict[str, _Scored], unit: Unit, row: tuple[str, list[_Scored]]
) -> Results:
    (name, scored), results = row, Results({}, {}, unit)
    for condition, members in _conditions(scored).items():
        if condition[1] == ALL and config.detail_thetas and name not in HEADLINE:
            continue  # A mean over fewer angles would not compare with the other rows'.
        own = [scored[k] for k in members]
        rates = {measure: _rate(own, measure) for measure in own[0].counts}
        results.cells[name, *condition] = Cell(len(own), sum(s.runaway for s in own), rates)
        if proposed and name != config.compared_row and ROWS[name].audio != "dry":
            results.comparisons[name, *condition] = _compare(own, proposed, unit)
    return results


def score(experiment: Experiment) -> None:
    config, folder, names = experiment.config, experiment.folder(9), experiment.config.table_rows
    units: list[Unit] = ["word", "char", "kana"] if config.language == "ja" else ["word", "char"]
    unit: Unit = "char" if config.language == "ja" and not config.trains_recognizer else "word"
    scored = parallel_map(partial(_scored, experiment, units), list(names), experiment.workers)
    rows = dict(zip(names, scored, strict=True))
    proposed = {s.id: s for s in rows.get(config.compared_row, [])}
    results = Results({}, {}, unit, config.compared_row)
    work = partial(_summary, config, proposed, unit)
    for own in parallel_map(work, rows.items(), experiment.workers, "intervals"):
        results.cells.update(own.cells)
        results.comparisons.update(own.comparisons)
    write_csvs(folder, results)
    with atomic(folder / "results.png") as temporary:
        rates_by_theta(results).savefig(temporary, dpi=110)
    origin = "Rooms and orientation are simulated" if config.simulated else "Real recordings"
    speech = (
        "synthetic speech"
        if config.corpus is None
        else f"the {config.evaluate} part of {config.name}"
    )
    heading = f"Recogniser: {config.recognizer}, on {speech}. {origin}."
    write_text(folder / "results.txt", f"{heading}\n\n{format_results(results)}\n")
    write_page(folder / "report.html", experiment, results, heading)
