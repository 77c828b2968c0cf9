"""The results as tables for the terminal, and as a plot."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from frontend.asr.scoring import Rate, Unit
from frontend.files import atomic
from frontend.recipe.rows import PROPOSED, ROWS
from frontend.tables import format_table

ALL = "all"
MEASURES: dict[Unit, str] = {"word": "WER", "char": "CER", "kana": "kana CER"}

Key = tuple[str, str, str]
"""A row's name, a distance and a theta."""


@dataclass(frozen=True)
class Cell:
    utterances: int
    runaways: int
    rates: dict[Unit, Rate]


@dataclass(frozen=True)
class Comparison:
    """How many `points` lower the proposed row's rate is, and the `share` of errors it removes."""

    points: Rate
    share: Rate


@dataclass(frozen=True)
class Results:
    """`unit` is the one that is compared and plotted. Rows are compared with `proposed`."""

    cells: dict[Key, Cell]
    comparisons: dict[Key, Comparison]
    unit: Unit
    proposed: str = PROPOSED

    def values(self, axis: int) -> list[str]:
        return list(dict.fromkeys(key[axis] for key in self.cells))

    @property
    def distances(self) -> list[str]:
        return [distance for distance in self.values(1) if distance != ALL] or [ALL]

    @property
    def thetas(self) -> list[str]:
        return sorted(set(self.values(2)) - {ALL}, key=float)


def _place(distance: str) -> str:
    return "" if distance == ALL else f" at {distance} m"


def _rates(results: Results, unit: Unit, distance: str) -> str:
    lines = [
        [f"{MEASURES[unit]} %{_place(distance)}, by theta", *results.thetas, "all [95% interval]"]
    ]
    for name in results.values(0):
        cells = [results.cells.get((name, distance, theta)) for theta in results.thetas]
        total = results.cells.get((name, distance, ALL)) or results.cells.get((name, ALL, ALL))
        values = [f"{cell.rates[unit].value:.1f}" if cell else "" for cell in cells]
        lines.append([ROWS[name].title, *values, str(total.rates[unit]) if total else ""])
    return format_table(lines)


def _comparisons(results: Results) -> str:
    thetas = [theta for theta in results.thetas if abs(float(theta)) >= 90] or results.thetas[-1:]
    title = f"{MEASURES[results.unit]} points that {ROWS[results.proposed].short_title} saves"
    lines = [[title, *(f"theta {theta}" for theta in thetas), ALL, "% of errors removed"]]
    for name in dict.fromkeys(key[0] for key in results.comparisons):
        own = [results.comparisons.get((name, ALL, theta)) for theta in (*thetas, ALL)]
        points = [str(comparison.points) if comparison else "" for comparison in own]
        lines.append([f"over {ROWS[name].title}", *points, str(own[-1].share) if own[-1] else ""])
    return format_table(lines)


def format_results(results: Results) -> str:
    units = next(iter(results.cells.values())).rates
    parts = [_rates(results, unit, ALL) for unit in units if unit != results.unit]
    parts += [_rates(results, results.unit, distance) for distance in results.distances]
    if results.comparisons:
        parts.append(_comparisons(results))
    runaways = {
        name: sum(
            cell.runaways
            for key, cell in results.cells.items()
            if key[:2] == (name, ALL) and key[2] != ALL
        )
        for name in results.values(0)
    }
    if any(runaways.values()):
        parts.append(
            "Runaway outputs: " + ", ".join(f"{name} {count}" for name, count in runaways.items())
        )
    return "\n\n".join(parts)


def plot_results(path: Path, results: Results) -> None:
    """A panel for each distance. Controls are dashed; the band is the proposed row's interval."""
    figure = Figure(figsize=(2.5 + 4.5 * len(results.distances), 4.5), layout="constrained")
    panels = figure.subplots(1, len(results.distances), sharey=True, squeeze=False)[0]
    for panel, distance in zip(panels, results.distances, strict=True):
        for k, name in enumerate(results.values(0)):
            label = " ".join(ROWS[name].title.split())
            if ROWS[name].audio == "dry":
                panel.axhline(
                    results.cells[name, ALL, ALL].rates[results.unit].value,
                    ls=":",
                    color=f"C{k}",
                    label=label,
                )
                continue
            thetas = [theta for theta in results.thetas if (name, distance, theta) in results.cells]
            rates = [results.cells[name, distance, theta].rates[results.unit] for theta in thetas]
            angles, line = list(map(float, thetas)), ".-" if ROWS[name].theta == "true" else ".--"
            panel.plot(angles, [rate.value for rate in rates], line, color=f"C{k}", label=label)
            if name == results.proposed:
                panel.fill_between(
                    angles,
                    [r.low for r in rates],
                    [r.high for r in rates],
                    color=f"C{k}",
                    alpha=0.15,
                )
        panel.set(title=_place(distance).strip(), xlabel="face orientation, degrees")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel=f"{MEASURES[results.unit]}, %", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=110)
