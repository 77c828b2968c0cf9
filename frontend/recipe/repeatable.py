"""Sequences that are made anew for each pass, so that a corpus is never held in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Repeatable[Item]:
    source: Callable[[], Iterable[Item]]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.source())

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def map[Result](self, function: Callable[[Item], Result]) -> Repeatable[Result]:
        return Repeatable(lambda: map(function, self))

    def filter(self, test: Callable[[Item], object]) -> Repeatable[Item]:
        return Repeatable(lambda: filter(test, self))
