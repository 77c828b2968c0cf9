"""Simulated rooms for a network's recipe, kept on disk so that an interrupted run goes on."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy

from frontend.files import atomic
from frontend.parallel import parallel_map

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


def _stored(make: Callable[[int], Arrays], folder: Path, room: int) -> Path:
    if not (path := folder / f"{room}.safetensors").exists():
        arrays = {name: np.ascontiguousarray(values) for name, values in make(room).items()}
        with atomic(path) as temporary:
            safetensors.numpy.save_file(arrays, temporary)
    return path


def simulated(
    make: Callable[[int], Arrays], count: int, folder: Path, jobs: int
) -> Iterator[Arrays]:
    """What `make` gives for each room. `folder` must be named for all that this depends on."""
    log.info("Simulating rooms")
    paths = parallel_map(partial(_stored, make, folder), range(count), jobs, "rooms")
    return map(safetensors.numpy.load_file, paths)
