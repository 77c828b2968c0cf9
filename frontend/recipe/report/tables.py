"""The results as tables, for the page, the terminal and CSV files."""

import csv
import io
from pathlib import Path

from frontend.asr.scoring import Rate, Unit
from frontend.files import write_text
from frontend.recipe.report.results import ALL, MEASURES, Results, place
from frontend.recipe.rows import ROWS
from frontend.tables import format_table

Table = list[list[str | Rate]]
"""The first line is the heading, and so is each line's first cell."""


def _rates(results: Results, unit: Unit, distance: str) -> Table:
    title = f"{MEASURES[unit]} %{place(distance)}, by theta"
    lines: Table = [[title, *results.thetas, "all [95% interval]"]]
    for name in results.values(0):
        cells = [results.cells.get((name, distance, theta)) for theta in results.thetas]
        cells.append(
            results.cells.get((name, distance, ALL)) or results.cells.get((name, ALL, ALL))
        )
        lines.append([ROWS[name].title, *(cell.rates[unit] if cell else "" for cell in cells)])
    return lines


def rate_tables(results: Results) -> list[Table]:
    """One for each distance in the main unit, after one over all distances in each other unit."""
    units = next(iter(results.cells.values())).rates
    others = [_rates(results, unit, ALL) for unit in units if unit != results.unit]
    return others + [_rates(results, results.unit, distance) for distance in results.distances]


def comparison_table(results: Results) -> Table:
    thetas = [theta for theta in results.thetas if abs(float(theta)) >= 90] or results.thetas[-1:]
    title = f"{MEASURES[results.unit]} points that {ROWS[results.proposed].short_title} saves"
    lines: Table = [[title, *(f"theta {theta}" for theta in thetas), ALL, "% of errors removed"]]
    for name in dict.fromkeys(key[0] for key in results.comparisons):
        own = [results.comparisons.get((name, ALL, theta)) for theta in (*thetas, ALL)]
        points = [comparison.points if comparison else "" for comparison in own]
        lines.append([f"over {ROWS[name].title}", *points, own[-1].share if own[-1] else ""])
    return lines


def runaways(results: Results) -> str:
    """A line that counts them, if there are any."""
    counts = dict.fromkeys(results.values(0), 0)
    for (name, distance, theta), cell in results.cells.items():
        counts[name] += cell.runaways * (distance == ALL and theta != ALL)
    listed = ", ".join(f"{name} {count}" for name, count in counts.items())
    return f"Runaway outputs: {listed}" if any(counts.values()) else ""


def format_results(results: Results) -> str:
    """A terminal has room for a rate's interval in the last column alone."""

    def brief(cell: str | Rate) -> str:
        return f"{cell.value:.1f}" if isinstance(cell, Rate) else cell

    tables = [
        [[*map(brief, line[:-1]), str(line[-1])] for line in own] for own in rate_tables(results)
    ]
    if results.comparisons:
        tables.append([list(map(str, line)) for line in comparison_table(results)])
    return "\n\n".join(filter(None, [*map(format_table, tables), runaways(results)]))


def _columns(name: str, rate: Rate) -> dict[str, object]:
    return {
        name: f"{rate.value:.2f}",
        f"{name}_low": f"{rate.low:.2f}",
        f"{name}_high": f"{rate.high:.2f}",
    }


def _write_csv(path: Path, records: list[dict[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    write_text(path, text.getvalue())


def write_csvs(folder: Path, results: Results) -> None:
    records: list[dict[str, object]] = []
    for (row, distance, theta), cell in results.cells.items():
        records.append(
            {
                "row": row,
                "distance": distance,
                "theta": theta,
                "utterances": cell.utterances,
                "runaways": cell.runaways,
            }
        )
        for unit, rate in cell.rates.items():
            records[-1] |= _columns(MEASURES[unit].lower().replace(" ", "_"), rate)
    _write_csv(folder / "results.csv", records)
    if results.comparisons:
        records = [
            {"row": row, "distance": distance, "theta": theta, "measure": MEASURES[results.unit]}
            | _columns("points_saved", comparison.points)
            | _columns("percent_removed", comparison.share)
            for (row, distance, theta), comparison in results.comparisons.items()
        ]
        _write_csv(folder / "comparisons.csv", records)
