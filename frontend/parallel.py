"""Running a function over many items, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int, title: str | None = None
) -> Iterator[Result]:
    """Results in order, from `jobs` single-threaded processes. There is no bar without a title."""
    with parallel_config("loky", inner_max_num_threads=1):
        results = Parallel(jobs, return_as="generator")(delayed(function)(item) for item in items)
    yield from tqdm(results, title, len(items), disable=None if title else True, leave=False)


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
