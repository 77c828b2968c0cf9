"""Training the HMM-DNN's network on aligned frames, which stay on disk."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch

from frontend.asr.dnn import OFFSETS, Perceptron, normalized
from frontend.errors import FrontendError
from frontend.signal.bands import MEL_BINS
from frontend.training.optimize import adam, train

log = logging.getLogger(__name__)

_FRAME = np.dtype([("fbank", np.float16, MEL_BINS), ("state", np.int32)])
_BEFORE, _AFTER = -OFFSETS[0], OFFSETS[-1]
_PADDING = -1
_BLOCK, _BLOCKS_A_BUFFER = 256, 512
"""Blocks of frames are read in random order, and a buffer's worth of them are shuffled together."""
_BATCH = 512
_TIMED_STEP = 50


@dataclass(frozen=True)
class Plan:
    """`widths` ends with the number of states."""

    widths: list[int]
    epochs: int
    dropout: float = 0.1
    device: str = "cpu"

    @property
    def rate(self) -> float:
        """Adam moves each weight alike, so a wider layer needs smaller steps."""
        return min(2e-3, 1 / self.widths[0])


def pack_frames(
    path: Path, utterances: Iterable[tuple[torch.Tensor, np.ndarray]], states: int
) -> np.ndarray:
    """Write each fbank and its tied states, between copies of its edges. Gives their counts."""
    counts = np.zeros(states, int)
    with path.open("wb") as file:
        for fbank, own in utterances:
            frames = np.zeros(_BEFORE + len(own) + _AFTER, _FRAME)
            frames["fbank"] = np.pad(normalized(fbank), ((_BEFORE, _AFTER), (0, 0)), "edge")
            frames["state"] = np.pad(own, (_BEFORE, _AFTER), constant_values=_PADDING)
            file.write(frames.tobytes())
            counts += np.bincount(own, minlength=states)
    if not counts.any():
        raise FrontendError("no training utterance could be aligned")
    return counts


class _Batches:
    """The batch of each step depends on its number alone, so a run can stop and go on."""

    def __init__(self, path: Path, device: str) -> None:
        self._path, self._device = path, device
        frames = path.stat().st_size // _FRAME.itemsize
        self._blocks = -(-(frames - _BEFORE - _AFTER) // _BLOCK)
        self._buffers = -(-self._blocks // _BLOCKS_A_BUFFER)
        self._steps = max(1, self._blocks * _BLOCK // self._buffers // _BATCH)
        self.steps_an_epoch = self._buffers * self._steps
        self._buffer = lru_cache(maxsize=1)(self._read)
        self._offsets = torch.tensor(OFFSETS, device=device)

    def _read(self, number: int) -> tuple[torch.Tensor, ...]:
        epoch, part = divmod(number, self._buffers)
        blocks = np.random.default_rng(epoch).permutation(self._blocks)[part :: self._buffers]
        frames = np.zeros((len(blocks), _BEFORE + _BLOCK + _AFTER), _FRAME)
        frames["state"] = _PADDING
        with self._path.open("rb") as file:
            for row, block in zip(frames, sorted(blocks.tolist()), strict=True):
                file.seek(block * _BLOCK * _FRAME.itemsize)
                file.readinto(row.view(np.uint8))
        frames["state"][:, :_BEFORE] = frames["state"][:, -_AFTER:] = _PADDING
        fbank, states = frames["fbank"].reshape(-1, MEL_BINS), frames["state"].ravel()
        order = np.random.default_rng([epoch, part]).permutation(np.flatnonzero(states != _PADDING))
        return tuple(torch.tensor(own, device=self._device) for own in (fbank, states, order))

    def __call__(self, step: int) -> tuple[torch.Tensor, torch.Tensor]:
        number, part = divmod(step, self._steps)
        fbank, states, order = self._buffer(number)
        chosen = order[part :: self._steps]
        return fbank[chosen[:, None] + self._offsets].float(), states[chosen].long()


def fit_dnn(
    frames: Path, counts: np.ndarray, plan: Plan, checkpoint: Path | None = None
) -> dict[str, np.ndarray]:
    """A `Dnn`'s parameters, by cross-entropy on what `pack_frames` wrote."""
    batches, noise = _Batches(frames, plan.device), torch.Generator(plan.device)
    steps, times = plan.epochs * batches.steps_an_epoch, list[float]()

    def loss(network: Perceptron, step: int) -> torch.Tensor:
        windows, states = batches(step)
        shape = len(plan.widths) - 1, len(states), plan.widths[0]
        draws = torch.rand(shape, generator=noise.manual_seed(step), device=plan.device)
        logits = network.logits(windows, plan.widths, (draws >= plan.dropout) / (1 - plan.dropout))
        if len(times) <= _TIMED_STEP:
            times.append(time.monotonic())
            hours = (times[-1] - times[0]) * (steps - step) / _TIMED_STEP / 3600
            if len(times) > _TIMED_STEP and hours > 1:
                log.warning("  a network will take about %.0f hours on %s", hours, plan.device)
        return torch.nn.functional.cross_entropy(logits, states)

    optimizers = partial(adam, rate=plan.rate)
    parameters = train(
        Perceptron, loss, steps, optimizers, "network", plan.device, None, checkpoint
    )
    # A state that was never seen must not gain from its small prior.
    prior = np.where(counts > 0, counts, counts.max()) / counts.sum()
    return parameters | {"log_prior": np.log(prior).astype(np.float32)}
