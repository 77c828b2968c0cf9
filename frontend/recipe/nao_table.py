"""Table 2 of Takeda and Komatani (2016), on a simulated NAO robot with real speech."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import joblib
import numpy as np
import torch
from matplotlib.figure import Figure

from frontend.files import atomic, write_text
from frontend.parallel import parallel_map
from frontend.seeds import random_source
from frontend.signal import SAMPLING_RATE
from frontend.simulation.excerpts import Sound
from frontend.simulation.positions import NO_SOURCE, RINGS, response, take, with_noise
from frontend.simulation.room import Room
from frontend.spatial.geometry import steering_vectors
from frontend.spatial.images import AZIMUTHS
from frontend.spatial.subspace import CLASSICAL, FREQUENCIES, spatial_spectra, subspaces
from frontend.tables import format_table
from frontend.training.activators import (
    Blocks,
    Classifier,
    Hierarchical,
    Naive,
    Schedule,
    fit_classifier,
    posteriors,
)

log = logging.getLogger(__name__)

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


def _azimuth_labels(labels: np.ndarray) -> np.ndarray:
    return np.where(labels == NO_SOURCE, -1, labels % len(AZIMUTHS))


def network_accuracy(probabilities: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """By azimuth, with the three rings' probabilities summed, and over all 217 labels."""
    rings = probabilities[:, :NO_SOURCE].reshape(len(labels), len(RINGS), -1).sum(1)
    azimuths = np.hstack([probabilities[:, NO_SOURCE:], rings]).argmax(1) - 1
    return (azimuths == _azimuth_labels(labels)).mean(), (probabilities.argmax(1) == labels).mean()


def best_threshold_accuracy(
    found: np.ndarray, peaks: np.ndarray, labels: np.ndarray
) -> list[float]:
    """The same two measures, where peaks below the best threshold for each mean no source."""
    order = np.argsort(peaks)
    silent = np.append(0, np.cumsum(labels[order] == NO_SOURCE))
    hits = (_azimuth_labels(found) == _azimuth_labels(labels), found == labels)
    above = (own.sum() - np.append(0, np.cumsum(own[order])) for own in hits)
    return [(silent + own).max() / len(labels) for own in above]


def _plot(path: Path, network: Hierarchical, steering: np.ndarray) -> None:
    """An activator's own phase is free, so the phase between the two side microphones is shown."""
    learned = torch.view_as_complex(network.activators.detach()).numpy()
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    panels = figure.subplots(2, len(RINGS), sharex=True, sharey=True)
    extent = (0, 360, FREQUENCIES[0], FREQUENCIES[-1])
    for row, name, vectors in zip(panels, ("learned", "true"), (learned, steering), strict=True):
        rings = np.split(np.angle(vectors[..., 0] * vectors[..., 1].conj()), len(RINGS), 1)
        for panel, phases, (distance, height) in zip(row, rings, RINGS, strict=True):
            image = panel.imshow(
                phases,
                "twilight",
                aspect="auto",
                origin="lower",
                extent=extent,
                clim=(-np.pi, np.pi),
            )
            panel.set_title(f"{name}: {distance} m away, {height} m high")
    figure.colorbar(image, ax=panels, label="phase of left over right, radians")
    figure.supxlabel("azimuth, degrees")
    figure.supylabel("frequency, Hz")
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=80)


def scoring_sets(speech: Sequence[Sound], part: str, jobs: int) -> list[list[np.ndarray]]:
    """For each column, what `_tested_position` gives, over all positions."""
    make = partial(_tested_position, speech, part, true_steering())
    positions = parallel_map(make, range(NO_SOURCE), jobs, "test positions")
    return [
        [np.concatenate(own) for own in zip(*column, strict=True)]
        for column in zip(*positions, strict=True)
    ]


@dataclass(frozen=True)
class Table:
    """Features and trained networks are cached under `folder`, so a run can be resumed."""

    training: Sequence[Sound]
    takes: int
    plan: Schedule
    folder: Path

    @property
    def _memory(self) -> joblib.Memory:
        return joblib.Memory(self.folder / "cache" / version("asr-frontend"), verbose=0)

    def blocks(self, condition: int | str, jobs: int = 1) -> Blocks:
        """The noisiest condition gets four times the takes, as few of its bins show a direction."""
        cached = self._memory.cache(training_blocks, ignore=["jobs"])
        takes = self.takes * (4 if condition == min(SNRS) else 1)
        return cached(self.training, condition, takes, jobs)

    def network(self, kind: type[Classifier], condition: int | str) -> Classifier:
        """Many conditions get twice the steps, and start from the cleanest condition."""
        plan, start = self.plan, None
        if condition == MULTI:
            plan, start = replace(plan, steps=2 * plan.steps), self.blocks(max(SNRS))
        fit = self._memory.cache(fit_classifier)
        return fit(kind, self.blocks(condition), NO_SOURCE + 1, plan, start)

    def _rows(self, tests: list[list[np.ndarray]], condition: int | str) -> np.ndarray:
        """`(network, column, measure)`."""
        rows = []
        for kind in (Naive, Hierarchical):
            network = self.network(kind, condition)
            rows.append([network_accuracy(posteriors(network, t[0]), t[1]) for t in tests])
            if isinstance(network, Hierarchical):
                _plot(self.folder / f"activators-{condition}.png", network, true_steering())
        return np.array(rows)

    def run(self, tested: Sequence[Sound], part: str, jobs: int) -> str:
        tests = self._memory.cache(scoring_sets, ignore=["jobs"])(tested, part, jobs)
        conditions = (MULTI, *SNRS)
        for condition in conditions:
            self.blocks(condition, jobs)
        rows = {
            name: np.array([best_threshold_accuracy(t[2][:, k], t[3][:, k], t[1]) for t in tests])
            for k, name in enumerate(CLASSICAL)
        }
        results = parallel_map(partial(self._rows, tests), conditions, jobs, "networks")
        trained = dict(zip(conditions, results, strict=True))
        for k, name in enumerate(("naive DNN", "proposed")):
            for condition in (*SNRS, MULTI):
                rows[f"{name}, {condition}{' dB' * (condition in SNRS)}"] = trained[condition][k]
        labels, heads = tests[0][1], [f"{room[:6]}. {snr}" for room, snr in COLUMNS]
        parts = [
            f"{len(labels)} blocks a column, {np.mean(labels == NO_SOURCE):.1%} of them silent"
        ]
        for k, title in enumerate(("% right, azimuth", "% right, 217 labels")):
            lines = [[name, *(f"{100 * v:.1f}" for v in own[:, k])] for name, own in rows.items()]
            parts.append(format_table([[title, *heads], *lines]))
        write_text(self.folder / "table.txt", "\n\n".join(parts) + "\n")
        log.info("The table and the activators' plots are in %s", self.folder)
        return "\n\n".join(parts)
