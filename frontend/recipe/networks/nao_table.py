"""Table 2 of Takeda and Komatani (2016), on a simulated NAO robot with real speech."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import torch
from matplotlib.figure import Figure

from frontend.files import atomic, write_text
from frontend.parallel import parallel_map
from frontend.recipe.networks.nao_blocks import (
    COLUMNS,
    MULTI,
    SNRS,
    scoring_sets,
    training_blocks,
    true_steering,
)
from frontend.simulation.excerpts import Sound
from frontend.simulation.positions import NO_SOURCE, RINGS
from frontend.spatial.images import AZIMUTHS
from frontend.spatial.subspace import CLASSICAL, FREQUENCIES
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
