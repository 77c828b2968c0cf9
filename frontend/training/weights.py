"""The search for the multi-band suppression weights: equations 3 and 13."""

from collections.abc import Sequence

import numpy as np
import torch

from frontend.asr.features import observations
from frontend.asr.hmm import Hmm
from frontend.dereverb.subtraction import Subtraction
from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import BANDS, BANDS_TO_MEL, triangles
from frontend.signal.fbank import fbank
from frontend.signal.stft import Stft
from frontend.training.example import Example

GRID = np.array([1.0, 2, 4, 8, 16])
POSTERIOR_SCALE = 0.4

_STEPS = (1, 0.5)
_MOVES = [*np.tri(BANDS), *np.tri(BANDS).T[1:]]
"""Each moves all bands up to one, or from one on, and so makes a single step between bands."""
_LEAST_GAIN = 2e-4
_SMOOTHNESS = 0.01
"""The cost of a factor of two between neighbouring bands. Without it the weights are erratic."""


def suppressed_fbank(example: Example, weights: np.ndarray) -> torch.Tensor:
    stage = Subtraction(Stft(SAMPLING_RATE), example.envelope, weights, np.ones((BANDS, 1)))
    return torch.from_numpy(fbank(stage(example.samples)))


def log_posteriors(hmm: Hmm, features: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    """The log posterior of each frame's aligned state.

    This is equation 3's likelihood over that of all states. The bare likelihood is highest for the
    smoothest features, which are the untouched ones.
    """
    prior = (states.bincount(minlength=len(hmm.stay)) + 1).log()
    posterior = (POSTERIOR_SCALE * hmm.log_likelihoods(features) + prior).log_softmax(1)
    return posterior.gather(1, states[:, None])


def fit_weights(examples: Sequence[Example], hmm: Hmm) -> np.ndarray:
    """The best weight for all bands alike, then steps from it in runs of bands.

    The audio is processed once for each weight in `GRID`. Bands hardly interact, so the features
    for any other weights are put together from those.
    """
    tried = [
        torch.stack([suppressed_fbank(e, np.full(BANDS, weight)) for weight in GRID], 2)
        for e in examples
    ]
    states = torch.from_numpy(np.concatenate([example.states for example in examples])).long()
    places = np.arange(len(GRID))

    def score(position: np.ndarray) -> float:
        mix = torch.from_numpy(BANDS_TO_MEL @ triangles(position, places))
        features = torch.cat([observations((own * mix).sum(2)) for own in tried])
        roughness = float(np.sum(np.diff(position) ** 2))
        return float(log_posteriors(hmm, features, states).mean()) - _SMOOTHNESS * roughness

    best, start = max((score(np.full(BANDS, place)), -place) for place in places)
    position = np.full(BANDS, -float(start))
    for step in _STEPS:
        for unit in _MOVES:
            for candidate in (position - step * unit, position + step * unit):
                inside = candidate.min() >= 0 and candidate.max() <= places[-1]
                if inside and (value := score(candidate)) > best + _LEAST_GAIN:
                    best, position = value, candidate
                    break
    return np.interp(position, places, GRID)
