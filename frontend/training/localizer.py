"""Training the localiser: first which bins hold direct sound, then who speaks where."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from frontend.spatial.geometry import Array, turn
from frontend.spatial.images import AZIMUTHS
from frontend.spatial.network import Network
from frontend.training.optimize import adam, train

_TARGET_WIDTH = 6.0
_BINS_A_STEP = 2048
_ANYWHERE_WEIGHT = 0.7


@dataclass(frozen=True)
class Lessons:
    """Excerpts' `Images`, `relative_levels` and `targets`, each with the excerpt as first axis."""

    maps: np.ndarray
    summaries: np.ndarray
    levels: np.ndarray
    targets: np.ndarray


def targets(array: Array, azimuths: np.ndarray, active: np.ndarray) -> np.ndarray:
    """`(block, azimuth)`: a bump at each active talker, and at its image if the array has one."""
    distance = turn(array.fold(azimuths)[:, None], array.fold(AZIMUTHS))
    bumps = np.exp(-0.5 * (distance / _TARGET_WIDTH) ** 2)
    return (active[:, :, None] * bumps[:, None]).max(0, initial=0).astype(np.float16)


def fit_directness(cues: np.ndarray, matches: np.ndarray, steps: int) -> dict[str, np.ndarray]:
    """Regress each bin's match with the true direction on its `(bin, cue)` cues."""
    rng = np.random.default_rng(0)

    def loss(network: Network, _: int) -> torch.Tensor:
        chosen = rng.integers(len(cues), size=_BINS_A_STEP)
        guess = network.directness(torch.from_numpy(cues[chosen])).float().sigmoid()
        return ((guess - torch.from_numpy(matches[chosen])) ** 2).mean()

    return train(Network, loss, steps, partial(adam, rate=0.01), "direct sound", "cpu")


def _batch(lessons: list[torch.Tensor], size: int, rng: np.random.Generator) -> list[torch.Tensor]:
    """Some excerpts are mirrored, some turn as a robot's head does, and some are cut up small."""
    maps, summaries, levels, target = lessons
    blocks = np.arange(maps.shape[1])
    speed = rng.uniform(-1.5, 1.5, (size, 1)) * (rng.random((size, 1)) < 0.15)
    turned = np.round(speed * blocks.clip(*np.sort(rng.integers(-10, len(blocks) + 10, 2))))
    mirror = rng.choice([-1, 1], (size, 1, 1))
    cells = (mirror * np.arange(len(AZIMUTHS)) + turned.astype(int)[:, :, None]) % len(AZIMUTHS)
    chosen, times, places = (
        torch.from_numpy(own).to(maps.device, non_blocking=True)
        for own in (rng.integers(len(maps), size=size), blocks, cells)
    )
    index = chosen[:, None, None], times[:, None], places
    parts = maps[index], summaries[chosen], levels[chosen], target[index]
    length = int(rng.choice([len(blocks), 10, 3, 1], p=[0.88, 0.06, 0.04, 0.02]))
    return [part.float().reshape(-1, length, *part.shape[2:]) for part in parts]


def fit_talkers(lessons: Lessons, steps: int, batch: int, device: str) -> dict[str, np.ndarray]:
    """Both verdicts are trained at once: that of a block alone, and that in its context."""
    rng = np.random.default_rng(0)
    tensors = [torch.from_numpy(part).to(device) for part in vars(lessons).values()]

    def loss(network: Network, _: int) -> torch.Tensor:
        maps, summaries, levels, target = _batch(tensors, batch, rng)
        alone = network.alone(maps, summaries)
        total = maps.new_zeros(())
        for name, x in (("alone", alone), ("context", network.in_context(alone, levels))):
            here, anywhere = (logits.float() for logits in network.verdict(name, x))
            total = total + cross_entropy(here, target) * len(AZIMUTHS) / 3
            total = total + _ANYWHERE_WEIGHT * cross_entropy(anywhere, target.amax(-1).round())
        return total

    return train(Network, loss, steps, partial(adam, rate=0.005), "talkers", device)
