"""Fitting the default chain's tuning to a room, by a recogniser's likelihood of what was said."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from frontend.chain import Estimate
from frontend.dereverb.estimator import chain_stft
from frontend.dereverb.tuning import Tuning
from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import BANDS

log = logging.getLogger(__name__)

Logs = Mapping[str, np.ndarray]

_STFT = chain_stft(SAMPLING_RATE)
_HELD_OUT = 3
"""One utterance in this many."""
_STEPS = 32
_RATES = {"exponents": 0.05, "levels": 0.1}
_SHAPES = np.cos(np.pi * np.outer(np.arange(BANDS) + 0.5, np.arange(BANDS)) / BANDS) / np.sqrt(
    np.arange(BANDS) + 1
)
"""Steps are taken along cosines over the bands, and the smoother ones go further."""


def waveform(estimate: Estimate, logs: Mapping[str, torch.Tensor] | Logs) -> torch.Tensor:
    """What the chain gives with this tuning, differentiably."""
    tensors = (None if own is None else torch.as_tensor(own) for own in vars(estimate).values())
    tuning = Tuning.of({name: torch.as_tensor(own) for name, own in logs.items()})
    spectrum = Estimate(*tensors).spectrum(_STFT, tuning)
    samples = torch.istft(spectrum, _STFT.size, _STFT.hop, window=torch.hann_window(_STFT.size))
    return samples[_STFT.hop // 2 :]


@dataclass(frozen=True)
class Spoken:
    """An utterance. For any waveform of it: its words' log likelihood, and the errors in them."""

    estimate: Estimate
    likelihood: Callable[[torch.Tensor], torch.Tensor]
    errors: Callable[[np.ndarray], int]

    def score(self, logs: Mapping[str, torch.Tensor] | Logs) -> torch.Tensor:
        """For each second, so that long utterances do not outweigh the rest."""
        samples = waveform(self.estimate, logs)
        return self.likelihood(samples) * SAMPLING_RATE / len(samples)


@dataclass(frozen=True)
class Change:
    """A mean over utterances, and the standard error of its difference."""

    before: float
    after: float
    error: float

    @staticmethod
    def of(values: Sequence[Sequence[float]]) -> Change:
        error = np.diff(values, axis=0).std(ddof=1) / np.sqrt(len(values[0]))
        return Change(float(np.mean(values[0])), float(np.mean(values[1])), float(error))

    @property
    def beyond_chance(self) -> int:
        """1 for a rise by more than the standard error, -1 for such a fall, or else 0."""
        return (self.after - self.before > self.error) - (self.before - self.after > self.error)

    def __str__(self) -> str:
        return f"{self.before:.2f} to {self.after:.2f} (± {self.error:.2f})"


@dataclass(frozen=True)
class Trial:
    """On held-out speech: the log likelihood a second, and the errors an utterance.

    Likelihood alone can mislead: where many words are wrong, it rises as the recogniser grows less
    sure.
    """

    likelihood: Change
    errors: Change

    @property
    def improves(self) -> bool:
        return self.likelihood.beyond_chance > 0 > self.errors.beyond_chance


def _climb(utterances: Sequence[Spoken], start: Logs) -> Logs:
    """Adam on one utterance at a time. The result is the mean of the later half of its path."""
    shapes = torch.tensor(_SHAPES, dtype=torch.float32)
    moves = {name: torch.zeros(BANDS, requires_grad=True) for name in start}
    rule = torch.optim.Adam(
        [{"params": [moves[n]], "lr": _RATES[n]} for n in start], betas=(0.7, 0.98)
    )
    order, path = np.random.default_rng(0).permutation(len(utterances)), []
    for step in tqdm(range(_STEPS), "steps", disable=None, leave=False):
        logs = {name: torch.tensor(own) + shapes @ moves[name] for name, own in start.items()}
        path.append(logs)
        rule.zero_grad()
        (-utterances[order[step % len(order)]].score(logs)).backward()
        if torch.nn.utils.clip_grad_norm_(moves.values(), 1.0).isfinite():
            rule.step()
    later = path[_STEPS // 2 :]
    return {n: torch.stack([own[n] for own in later]).mean(0).numpy(force=True) for n in start}


def fit_tuning(utterances: Sequence[Spoken], start: Logs) -> tuple[Logs, Trial]:
    """The new tuning, and how it does on utterances that it was not fitted to."""
    fitted = _climb([own for k, own in enumerate(utterances) if k % _HELD_OUT], start)
    held_out, both = utterances[::_HELD_OUT], (start, fitted)
    scores = [[float(own.score(logs)) for own in held_out] for logs in both]
    errors = [
        [own.errors(waveform(own.estimate, logs).numpy()) for own in held_out] for logs in both
    ]
    return fitted, Trial(Change.of(scores), Change.of(errors))
