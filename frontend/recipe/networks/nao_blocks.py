"""Training and test blocks for Table 2 of Takeda and Komatani (2016), on a simulated NAO robot."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from frontend.parallel import parallel_map
from frontend.seeds import random_source
from frontend.signal import SAMPLING_RATE
from frontend.simulation.excerpts import Sound
from frontend.simulation.positions import NO_SOURCE, response, take, with_noise
from frontend.simulation.room import Room
from frontend.spatial.geometry import steering_vectors
from frontend.spatial.subspace import FREQUENCIES, spatial_spectra, subspaces
from frontend.training.activators import (
    Blocks,
)

SNRS = (40, 20, 0)
ROOMS = {"anechoic": 0.0, "reverberant": 0.64}
COLUMNS = [(room, snr) for room in ROOMS for snr in SNRS]
MULTI = "multi-condition"

_SILENT_SHARE, _SILENT_SHARE_IN_TRAINING = 0.456, 0.25
_TEST_SECONDS, _TRAINING_SECONDS = 3, 4


def _test_response(part: str, room: str, position: int) -> np.ndarray:
    """Tuning and testing each have a room of their own."""
    rng = random_source(part, "room")
    space, corner = Room(rng.uniform([5, 4, 2.6], [8, 6, 3.2]), ROOMS[room]), rng.random(2)
    return response(space, corner, position, random_source(part, position), None)


def true_steering() -> np.ndarray:
    """`(freq, position, microphone)` of unit norm."""
    impulses = np.concatenate([_test_response("", "anechoic", k) for k in range(NO_SOURCE)])
    kernel = steering_vectors(np.arange(impulses.shape[2]) / SAMPLING_RATE, FREQUENCIES)
    vectors = np.einsum("fs,pms->fpm", kernel, impulses, optimize=True)
    return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


def _tested_position(
    speech: Sequence[Sound], part: str, steering: np.ndarray, position: int
) -> list[tuple[np.ndarray, ...]]:
    """For each column: eigenvectors, labels, and each classical method's position and peak."""
    columns: list[tuple[np.ndarray, ...]] = []
    for room in ROOMS:
        rng, impulse = random_source(part, "speech", position), _test_response(part, room, position)
        samples, labels = take(speech, impulse, position, _TEST_SECONDS, _SILENT_SHARE, rng)
        for snr in SNRS:
            blocks = subspaces(with_noise(samples, snr, rng))
            spectra = spatial_spectra(blocks, steering)
            columns.append((blocks.noise, labels, spectra.argmax(2).T, spectra.max(2).T))
    return columns


def _training_position(
    speech: Sequence[Sound], condition: int | str, takes: int, position: int
) -> list[Blocks]:
    rng, parts = random_source("train", position), []
    anechoic = _test_response("train", "anechoic", position)
    for _ in range(takes):
        impulse, snr = anechoic, condition
        if isinstance(snr, str):
            snr = int(rng.choice([40, 30, 20, 20, 10, 0]))
            if rng.random() < 0.85:
                room = Room(rng.uniform([4, 3.5, 2.4], [9, 7, 3.5]), rng.uniform(0.3, 0.8))
                impulse = response(room, rng.random(2), position, rng, 0.6 * room.rt60)
        samples, labels = take(
            speech, impulse, position, _TRAINING_SECONDS, _SILENT_SHARE_IN_TRAINING, rng
        )
        parts.append((subspaces(with_noise(samples, snr, rng)).noise, labels))
    return parts


def training_blocks(
    speech: Sequence[Sound], condition: int | str, takes: int, jobs: int = 1
) -> Blocks:
    """Anechoic at one SNR or, for `MULTI`, each take in a random room at a random SNR."""
    make = partial(_training_position, speech, condition, takes)
    positions = parallel_map(make, range(NO_SOURCE), jobs, "training positions")
    vectors, labels = zip(*chain.from_iterable(positions), strict=True)
    return np.concatenate(vectors), np.concatenate(labels)


def scoring_sets(speech: Sequence[Sound], part: str, jobs: int) -> list[list[np.ndarray]]:
    """For each column, what `_tested_position` gives, over all positions."""
    make = partial(_tested_position, speech, part, true_steering())
    positions = parallel_map(make, range(NO_SOURCE), jobs, "test positions")
    return [
        [np.concatenate(own) for own in zip(*column, strict=True)]
        for column in zip(*positions, strict=True)
    ]
