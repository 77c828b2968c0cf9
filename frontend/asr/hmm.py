"""A phone HMM with diagonal Gaussian mixtures."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from frontend.asr.features import observations
from frontend.files import PathLike, atomic

STATES_PER_PHONE = 3


def moments(features: torch.Tensor) -> torch.Tensor:
    """`[1, x, x²]`: a Gaussian's log density is linear in these, and they are its statistics."""
    return torch.cat([torch.ones_like(features[:, :1]), features, features.square()], dim=1)


@dataclass(frozen=True, eq=False)
class Mixtures:
    """`weights` is `(state, component)`, with 0 for unused components.

    `means` and `variances` are `(state, component, dimension)`.
    """

    weights: torch.Tensor
    means: torch.Tensor
    variances: torch.Tensor

    @cached_property
    def _coefficients(self) -> torch.Tensor:
        precision = 1 / self.variances
        spread = (self.means.square() * precision + (2 * np.pi * self.variances).log()).sum(2)
        constant = (self.weights.log() - spread / 2).clamp(min=-1e6)
        return torch.cat([constant[:, :, None], self.means * precision, -precision / 2], dim=2)

    def component_scores(self, features: torch.Tensor, state: int) -> torch.Tensor:
        """`(frame, component)` log of weight times density, in one state."""
        return moments(features) @ self._coefficients[state].to(features.dtype).T

    def log_likelihoods(self, features: torch.Tensor) -> torch.Tensor:
        """`(frame, state)`."""
        states, components, size = self._coefficients.shape
        flat = self._coefficients.transpose(0, 1).reshape(-1, size).to(features.dtype).T
        return torch.cat(
            [
                _log_sum((moments(part) @ flat).view(-1, components, states))
                for part in features.split(256)
            ]
        )

    def aligned_log_likelihoods(self, features: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """Each frame's log likelihood in its own state: the terms of equation 9."""
        order = states.argsort()
        seen, counts = states[order].unique_consecutive(return_counts=True)
        groups = moments(features[order]).split(counts.tolist())
        coefficients = self._coefficients[seen].to(features.dtype)
        scores = torch.cat([own @ coefficients[k].T for k, own in enumerate(groups)])
        return _log_sum(scores)[order.argsort()]


@dataclass(frozen=True, eq=False)
class Hmm(Mixtures):
    """Three left-to-right states a phone; state k of phone p has index `3 p + k`.

    `stay` is each state's self-loop probability.
    """

    phones: list[str]
    stay: torch.Tensor

    def scores(self, fbank: torch.Tensor) -> torch.Tensor:
        """`(frame, state)` log likelihoods."""
        return self.log_likelihoods(observations(fbank))

    def save(self, path: PathLike) -> None:
        names = ("weights", "means", "variances", "stay")
        tensors = {name: getattr(self, name).contiguous() for name in names}
        with atomic(path) as temporary:
            save_file(tensors, temporary, {"phones": json.dumps(self.phones)})

    @staticmethod
    def load(path: PathLike) -> "Hmm":
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return Hmm(phones=json.loads(file.metadata()["phones"]), **tensors)


def _log_sum(scores: torch.Tensor) -> torch.Tensor:
    """`logsumexp` over axis 1, without the slow underflow of terms that are too small to count."""
    peak = scores.detach().amax(1, keepdim=True)
    return (scores - peak).clamp(min=-40).exp().sum(1).log() + peak[:, 0]
