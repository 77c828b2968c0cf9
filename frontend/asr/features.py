"""What a GMM sees: cepstra with deltas, differentiable with respect to the log mel energies."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from scipy import fft

CEPSTRA = 13


@lru_cache
def dct(size: int, cepstra: int = CEPSTRA) -> torch.Tensor:
    """`(mel bin, cepstrum)`, with orthonormal columns."""
    return torch.from_numpy(fft.dct(np.eye(size), norm="ortho")[:, :cepstra])


def with_deltas(features: torch.Tensor, order: int = 2, window: int = 2) -> torch.Tensor:
    """Followed by their derivatives along the first axis, as Kaldi's add-deltas gives them."""
    count, reach = len(features), order * window
    own = features[torch.arange(-reach, count + reach).clamp(0, count - 1)]
    parts, lags = [features], range(1, window + 1)
    for _ in range(order):
        size, reach = len(own) - 2 * window, reach - window
        steps = [k * (own[window + k :][:size] - own[window - k :][:size]) for k in lags]
        own = sum(steps[1:], steps[0]) / (2 * sum(k * k for k in lags))
        parts.append(own[reach : reach + count])
    return torch.cat(parts, dim=-1)


@dataclass(frozen=True)
class Mfcc:
    """The defaults are those of this package's own HMM. `filterbank` has `fbank`'s options.

    With `use_energy` among them, the first column is the log energy, and replaces cepstrum 0.
    """

    filterbank: Mapping[str, Any] = field(default_factory=dict)
    cepstra: int = CEPSTRA
    lifter: float = 0.0
    by_speaker: bool = False
    norm_means: bool = True
    norm_vars: bool = False
    delta_order: int = 2
    delta_window: int = 2

    @property
    def snipped(self) -> int:
        """How many of this package's frames come before the first of these."""
        return int(self.filterbank.get("snip_edges", False))

    def _cepstra(self, fbank: torch.Tensor) -> torch.Tensor:
        energy = int(self.filterbank.get("use_energy", False))
        basis = dct(fbank.shape[1] - energy, self.cepstra)
        if self.lifter:
            phases = np.pi * torch.arange(self.cepstra) / self.lifter
            basis = basis * (1 + self.lifter / 2 * phases.sin())
        cepstra = fbank[:, energy:] @ basis.to(fbank.dtype)
        return torch.cat([fbank[:, :1], cepstra[:, 1:]], dim=1) if energy else cepstra

    def __call__(
        self, fbanks: Sequence[torch.Tensor], speakers: Sequence[Hashable] = ()
    ) -> list[torch.Tensor]:
        """Each utterance's `(frame, dimension)` observations."""
        cepstra = [self._cepstra(own) for own in fbanks]
        groups: dict[Hashable, list[int]] = {}
        for k, owner in enumerate(speakers if self.by_speaker else range(len(fbanks))):
            groups.setdefault(owner, []).append(k)
        for members in groups.values() if self.norm_means else ():
            frames = torch.cat([cepstra[k] for k in members])
            mean, scale = frames.mean(0), frames.std(0, False) if self.norm_vars else 1
            for k in members:
                cepstra[k] = (cepstra[k] - mean) / scale
        return [with_deltas(own, self.delta_order, self.delta_window) for own in cepstra]


OWN_MFCC = Mfcc()


def observations(fbank: torch.Tensor) -> torch.Tensor:
    """Cepstra less their mean over the utterance, with two orders of deltas."""
    return OWN_MFCC([fbank])[0]
