"""Row B: adapting a dry HMM to reverberation, after Hirsch and Finster (2008).

The energy of each state decays exponentially into the states that follow it. So each Gaussian's
mel spectrum becomes a weighted sum of its own and of those before it. The only unknown is the RT60.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch

from frontend.asr.features import CEPSTRA, dct, observations, with_deltas
from frontend.asr.hmm import Hmm
from frontend.signal import FRAME_SHIFT
from frontend.signal.bands import MEL_BINS

RT60S = (0.05, 0.2, 0.35, 0.5, 0.7, 0.9, 1.2, 1.6)

_PAST, _AHEAD = 60, 4
_DELTA_SHARE = 0.7
_STRIDE = 3
_POSTERIOR_SCALE = 0.3


def count_neighbours(alignments: Iterable[np.ndarray], states: int) -> torch.Tensor:
    """`(offset, state, other)`: how often `other` is that far from `state`, from `-_PAST` on."""
    offsets = np.arange(-_PAST, _AHEAD + 1)[:, None]
    counts = np.zeros((len(offsets), states, states))
    for own in alignments:
        others = own.take(np.arange(len(own)) + offsets, mode="clip")
        np.add.at(counts.ravel(), ((offsets + _PAST) * states + own) * states + others, 1)
    return torch.from_numpy(counts).float()


@dataclass(frozen=True, eq=False)
class Adapted:
    """`shifts` is `(state, mel bin)`: what reverberation adds to each state's log energies."""

    hmm: Hmm
    shifts: torch.Tensor
    log_prior: torch.Tensor

    def compensated(self, fbank: torch.Tensor) -> torch.Tensor:
        """The features less their expected shift, for a recogniser that has no Gaussians."""
        posteriors = (_POSTERIOR_SCALE * self.hmm.scores(fbank) + self.log_prior).softmax(1)
        return fbank - posteriors @ self.shifts


def adapt(hmm: Hmm, neighbours: torch.Tensor, rt60: float) -> Adapted:
    """`neighbours` are from `count_neighbours`, on the HMM's own training speech."""
    same, basis = torch.eye(len(hmm.stay)), dct(MEL_BINS).float()
    neighbours = neighbours + 1e-3 * same
    chances, prior = neighbours / neighbours.sum(2, keepdim=True), neighbours[_PAST].diag()
    prior = prior / prior.sum()
    decay = 10 ** (-6 * FRAME_SHIFT / rt60 * torch.arange(_PAST, -1, -1))
    shares = (decay / decay.sum())[:, None, None] * chances[: _PAST + 1]

    def by_state(values: torch.Tensor) -> torch.Tensor:
        return (hmm.weights[:, :, None] * values).sum(1)

    dry = hmm.means[:, :, :CEPSTRA] @ basis.T
    others = shares * (1 - same)
    totals = others.sum(2, keepdim=True)
    earlier = (totals * (others @ by_state(dry) / (totals + 1e-30)).exp()).sum(0)
    own = (shares * same).sum((0, 2))
    shifts = ((own[:, None, None] * dry.exp() + earlier[:, None]).log() - dry) @ basis
    shifts = shifts - prior @ by_state(shifts)  # The features lose their mean.
    # Derivatives change as those of the states' shifts do, along the usual path through the state.
    contour = chances[_PAST - _AHEAD :] @ by_state(shifts)
    deltas = _DELTA_SHARE * with_deltas(contour)[_AHEAD, :, None, CEPSTRA:]
    moved = hmm.means + torch.cat([shifts, deltas.expand(-1, shifts.shape[1], -1)], dim=2)
    return Adapted(replace(hmm, means=moved), by_state(shifts) @ basis.T, prior.log())


class Adapter:
    def __init__(self, hmm: Hmm, neighbours: torch.Tensor) -> None:
        self.candidates = [adapt(hmm, neighbours, rt60) for rt60 in RT60S]

    def __call__(self, fbank: torch.Tensor) -> Adapted:
        """For the one of `RT60S` that makes the utterance most likely."""
        frames = observations(fbank)[::_STRIDE]

        def likelihood(own: Adapted) -> float:
            return float((own.hmm.log_likelihoods(frames) + own.log_prior).logsumexp(1).sum())

        return max(self.candidates, key=likelihood)
