"""Running a function over many items, here or on a cluster, with a progress bar."""

import ctypes
import os
import platform
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import length_hint
from typing import TypeVar

from frontend.extras import require

Item = TypeVar("Item")
Result = TypeVar("Result")
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": (-3, 2**28), "MALLOC_TRIM_THRESHOLD_": (-1, 2**29)}


@dataclass(frozen=True)
class Cluster:
    """`scheduler` is a Dask scheduler's address, or `slurm` or `sge` to submit `jobs` workers."""

    scheduler: str
    jobs: int


Workers = int | Cluster
"""A number stands for that many processes on this machine."""


def become_a_job() -> None:
    """One thread, so that results do not depend on the number of jobs. Call it before numpy loads.

    Freed memory is kept for reuse: asking the kernel for each array anew costs a tenth of the time.
    Workers inherit both settings.
    """
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if platform.libc_ver()[0] == "glibc":
        for name, (option, size) in _MALLOC.items():
            os.environ[name] = str(size)
            ctypes.CDLL(None).mallopt(option, size)


def _in_folder(folder: str, function: Callable[[Item], Result], item: Item) -> Result:
    """A worker may have started elsewhere, and relative paths must mean what they do here."""
    os.chdir(folder)
    return function(item)


def _local_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    from joblib import Parallel, delayed, parallel_config

    # loky replaces a worker that has grown by 300 MB, as one does by importing torch.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    with parallel_config("loky", inner_max_num_threads=1):
        return Parallel(jobs, return_as="generator", batch_size=1)(map(delayed(function), items))


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Workers,
    title: str | None = None,
    total: int | None = None,
) -> Iterator[Result]:
    """Results in order, from single-threaded workers. `items` are read only as they are needed.

    There is no bar without a title.
    """
    from tqdm import tqdm

    total = total or length_hint(items) or None
    remote = partial(_in_folder, os.getcwd(), function)
    if isinstance(workers, Cluster):
        require("cluster", "--scheduler")
        from frontend.cluster import cluster_map

        results = cluster_map(remote, items, workers)
    else:
        results = map(function, items) if workers == 1 else _local_map(remote, items, workers)
    yield from tqdm(results, title, total, disable=None if title else True, leave=False)


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    source = iter(items)
    while batch := list(islice(source, size)):
        yield batch
