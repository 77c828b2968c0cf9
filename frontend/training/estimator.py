"""Training the estimator toward the dry speech, and perhaps toward its aligned HMM states."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from frontend.asr.features import observations
from frontend.asr.hmm import Hmm
from frontend.dereverb.estimator import COMPRESSION, Estimator, band_centres, chain_stft
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.signal.bands import MEL_EDGES, mel, triangles
from frontend.signal.context import Past, Whole
from frontend.training.optimize import muon, train
from frontend.training.weights import log_posteriors

log = logging.getLogger(__name__)

UNALIGNED = -1

_FRAMES = 160
_WITHHELD = 0.6
"""The share of excerpts whose theta the network is not told."""
_COLD = 0.2
"""The share of excerpts for live use that start where their take does."""
_RESTORED = 0.3
"""The share, in decibels, of the room's and the turned head's colouring that the target undoes."""
_LEFT = 0.003
"""The share of the input's power that the target keeps: deeper suppression gains nothing."""

_PLACES = mel(band_centres())
_SMOOTH = triangles(_PLACES, np.linspace(_PLACES[0], _PLACES[-1], 8))
_FILTERBANK = triangles(_PLACES, MEL_EDGES)[:, 1:-1] * np.gradient(band_centres())[:, None]


@dataclass(frozen=True)
class Lesson:
    """`logs` is `(4, frame, band)`: the three powers that the network hears, and its target."""

    logs: np.ndarray
    told: np.ndarray
    states: np.ndarray


def lesson(powers: np.ndarray, told: np.ndarray, dry: np.ndarray, states: np.ndarray) -> Lesson:
    """The target is the `dry` band power, at about the level and colour that it has in the beam."""
    powers, dry = powers / (powers[0].mean() + 1e-30), dry / (dry.mean() + 1e-30)
    shared, own = (x.sum(0) @ _SMOOTH + 1e-6 for x in (np.sqrt(powers[0] * dry), dry))
    colour = 2 * np.log(shared / own)
    colour += _RESTORED * (colour[:4].mean() - colour)
    target = dry * np.exp(_SMOOTH @ colour)
    logs = np.log(np.concatenate([powers, target[None]]) + 1e-12)
    return Lesson(logs.astype(np.float16), told, states.astype(np.int32))


def _batch(lessons: Sequence[Lesson], plan: Plan, step: int) -> list[torch.Tensor]:
    rng, rows = np.random.default_rng([len(lessons), step]), []
    for k in rng.integers(len(lessons), size=plan.batch).tolist():
        own, told = lessons[k], lessons[k].told.copy()
        first = int(rng.integers(len(own.states) - _FRAMES + 1))
        first = 0 if plan.live and rng.random() < _COLD else first
        span = slice(first, first + _FRAMES)
        told[:3] *= rng.random() > _WITHHELD
        rows.append((own.logs[:, span], told[None], own.states[span]))
    return [torch.from_numpy(np.stack(part)).to(plan.device) for part in zip(*rows, strict=True)]


def signal_loss(output: torch.Tensor, target: torch.Tensor, heard: torch.Tensor) -> torch.Tensor:
    """The squared error of compressed powers, band by band and in a mel filterbank.

    The spectrum's tilt is half taken out first, so that the high bands count too.
    """
    smooth, filterbank = (output.new_tensor(own) for own in (_SMOOTH, _FILTERBANK))
    level = heard.mean((1, 2), keepdim=True) + 1e-9
    tilt = ((heard.mean(1, keepdim=True) @ smooth) / smooth.sum(0) / level + 1e-4).log() @ smooth.T
    both = (
        torch.stack([output, target + _LEFT * (heard - target).relu()]) / level / (tilt / 2).exp()
    )
    scales = both, both @ (filterbank / filterbank.sum(0))
    return torch.stack(
        [(COMPRESSION * (x + 1e-6).log()).exp().diff(dim=0).square().mean() for x in scales]
    ).sum()


def state_loss(output: torch.Tensor, states: torch.Tensor, hmm: Hmm) -> torch.Tensor:
    """The paper's criterion: the mean negative log posterior of each frame's aligned state."""
    pace = FRAME_SHIFT / chain_stft(SAMPLING_RATE).shift
    times = np.arange(0, output.shape[1] - 1, pace)
    resample = output.new_tensor(triangles(times, np.arange(output.shape[1])))
    fbanks = (resample @ (output @ output.new_tensor(_FILTERBANK) + 1e-5).log()).cpu()
    states = states.cpu()[:, times.round().astype(int).tolist()].long()
    aligned = states != UNALIGNED
    if not aligned.any():
        return output.new_zeros(())
    features = [observations(own)[kept] for own, kept in zip(fbanks, aligned, strict=True)]
    return -log_posteriors(hmm, torch.cat(features), states[aligned]).mean().to(output.device)


@dataclass(frozen=True)
class Plan:
    """The loss is that of the signal, plus `state_weight` times that of the HMM's states."""

    steps: int
    batch: int
    rate: float
    device: str = "cpu"
    state_weight: float = 0.0
    live: bool = False


def fit_estimator(
    lessons: Sequence[Lesson],
    plan: Plan,
    start: Mapping[str, np.ndarray] | None = None,
    hmm: Hmm | None = None,
    checkpoint: Path | None = None,
) -> dict[str, np.ndarray]:
    recent: list[float] = []

    def loss(network: Estimator, step: int) -> torch.Tensor:
        logs, told, states = _batch(lessons, plan, step)
        powers = logs.float().exp()
        gains = network.gains(powers[:, :3], told, Past() if plan.live else Whole())
        output = powers[:, 0] * gains.float().square()
        total = signal_loss(output, powers[:, 3], powers[:, 0])
        recent.append(total.item())
        if (step + 1) % 200 == 0:
            log.info("  step %d: signal loss %.5f", step + 1, np.mean(recent[-200:]))
        return total + plan.state_weight * state_loss(output, states, hmm) if hmm else total

    optimizers = partial(muon, rate=plan.rate)
    return train(Estimator, loss, plan.steps, optimizers, "steps", plan.device, start, checkpoint)
