"""The RTF filter by maximum likelihood: equations 5 to 11."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import optimize, signal

from frontend.asr.features import OWN_MFCC, Mfcc
from frontend.asr.hmm import Mixtures
from frontend.asr.recognizer import Aligner
from frontend.dereverb.rtf_filter import reflection_taps
from frontend.signal.bands import BANDS, bands_to_filterbank
from frontend.signal.fbank import fbank
from frontend.training.example import Example

_ROUNDS = 2
_ITERATIONS = 6
_FLOOR = 0.1
_KNEE = 8
_PENALTY = 0.02


class FilterObjective:
    """Equation 9 as a function of the filter's strengths, for a set of aligned utterances."""

    def __init__(
        self,
        examples: Sequence[Example],
        hmm: Mixtures,
        dtype: torch.dtype = torch.float32,
        mfcc: Mfcc = OWN_MFCC,
    ) -> None:
        self._examples, self._hmm, self._dtype, self._mfcc = examples, hmm, dtype, mfcc
        spread = bands_to_filterbank(mfcc.filterbank)
        self._spread = torch.from_numpy(spread).to(dtype)
        self._states, self._fbanks, self._echoes = [], [], []
        for example in examples:
            features = torch.from_numpy(fbank(example.samples, **mfcc.filterbank))
            power = np.exp(features.double().numpy())
            taps = (spread @ reflection_taps(example.envelope)).T.astype(float)
            echo = signal.fftconvolve(power, taps, axes=0)[: len(power)]
            self._states.append(
                example.states.take(np.arange(len(power)) + mfcc.snipped, mode="clip")
            )
            self._fbanks.append(features.to(dtype))
            self._echoes.append(torch.from_numpy(np.maximum(echo, 0) / power).to(dtype))
        self.tap_sums = np.mean([reflection_taps(e.envelope).sum(1) for e in examples], 0) + 1e-3

    def filtered(self, strengths: torch.Tensor) -> list[torch.Tensor]:
        """Equation 5 on each mel bin's power, with a soft floor that keeps it positive."""
        scale = self._spread @ strengths
        return [
            features
            + (_FLOOR + torch.nn.functional.softplus(1 - _FLOOR - scale * echo, _KNEE)).log()
            for features, echo in zip(self._fbanks, self._echoes, strict=True)
        ]

    def __call__(self, strengths: np.ndarray) -> tuple[float, np.ndarray]:
        """The log likelihood a frame, and its gradient (equation 11).

        It includes the log volume of the features, the usual stand-in for a transform's Jacobian.
        Without that, squashing the features would raise the likelihood of any speech.
        """
        variable = torch.tensor(strengths, dtype=self._dtype, requires_grad=True)
        speakers = [example.speaker for example in self._examples]
        features = torch.cat(self._mfcc(self.filtered(variable), speakers))
        states = torch.from_numpy(np.concatenate(self._states)).long()
        covariance = features.T.cov() + 1e-6 * torch.eye(features.shape[1])
        value = self._hmm.aligned_log_likelihoods(features, states).mean() + covariance.logdet() / 2
        (gradient,) = torch.autograd.grad(value, variable)
        return float(value.detach()), gradient.double().numpy()

    def realign(self, strengths: np.ndarray, aligner: Aligner) -> None:
        for k, features in enumerate(self.filtered(torch.tensor(strengths, dtype=self._dtype))):
            states = aligner(features.float(), self._examples[k].words)
            self._states[k] = self._states[k] if states is None else states


def fit_filter(
    examples: Sequence[Example], hmm: Mixtures, aligner: Aligner | None, mfcc: Mfcc = OWN_MFCC
) -> np.ndarray:
    """Each band's strength, by conjugate gradients. An `aligner` realigns between rounds."""
    objective = FilterObjective(examples, hmm, mfcc=mfcc)

    def loss(sums: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(sums / objective.tap_sums)
        return _PENALTY * sums @ sums - value, 2 * _PENALTY * sums - gradient / objective.tap_sums

    # The variables are the sums of the taps, which are of one size in all bands.
    sums = np.zeros(BANDS)
    for round_ in range(_ROUNDS):
        if round_ and aligner:
            objective.realign(sums / objective.tap_sums, aligner)
        options = {"maxiter": _ITERATIONS, "gtol": 2e-3}
        sums = optimize.minimize(loss, sums, jac=True, method="CG", options=options).x
    return sums / objective.tap_sums
