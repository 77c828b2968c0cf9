"""What the recipes that train in simulated rooms share. Rooms stay on disk, for resuming."""

import argparse
import hashlib
import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from frontend.errors import FrontendError
from frontend.files import atomic
from frontend.model import save_with_network
from frontend.parallel import parallel_map

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


def _stored(make: Callable[[int], Arrays], folder: Path, room: int) -> Path:
    if not (path := folder / f"{room}.safetensors").exists():
        arrays = {name: np.ascontiguousarray(values) for name, values in make(room).items()}
        with atomic(path) as temporary:
            safetensors.numpy.save_file(arrays, temporary)
    return path


def rooms_folder(
    options: argparse.Namespace, made_by: object, arrays: Arrays | None = None
) -> Path:
    """Rooms are used again only if all that made them is the same."""
    inputs = repr(made_by).encode() + (b"" if arrays is None else safetensors.numpy.save(arrays))
    return options.exp / hashlib.sha256(inputs).hexdigest()[:16]


def simulated(
    make: Callable[[int], Arrays], count: int, folder: Path, jobs: int
) -> Iterator[Arrays]:
    """What `make` gives for each room."""
    log.info("Simulating rooms")
    paths = parallel_map(partial(_stored, make, folder), range(count), jobs, "rooms")
    return map(safetensors.numpy.load_file, paths)


def recorded(options: argparse.Namespace, *more: str) -> dict[str, Any]:
    """The settings that a model keeps of its network's training."""
    return {name: getattr(options, name) for name in ("rooms", "steps", "batch", "seed", *more)}


def save_trained(
    options: argparse.Namespace, network: str, parameters: Arrays, settings: dict[str, Any]
) -> None:
    if not all(np.isfinite(own).all() for own in parameters.values()):
        raise FrontendError(f"the {network}'s training diverged, so no model is saved")
    save_with_network(options.exp / "model", options.model, network, parameters, settings)
    log.info("The model is in %s", options.exp / "model")
