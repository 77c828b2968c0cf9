"""Error rates by row, distance and orientation."""

from dataclasses import dataclass

from frontend.asr.scoring import Rate, Unit
from frontend.recipe.rows import PROPOSED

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

    def by_theta(self, name: str, distance: str) -> dict[float, Rate]:
        """A row's rates at the angles where it has any."""
        cells = {float(theta): self.cells.get((name, distance, theta)) for theta in self.thetas}
        return {theta: cell.rates[self.unit] for theta, cell in cells.items() if cell}


def place(distance: str) -> str:
    return "" if distance == ALL else f" at {distance} m"
