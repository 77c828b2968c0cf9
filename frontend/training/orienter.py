"""Training the estimate of theta's size."""

from functools import partial

import numpy as np
import torch
from scipy.special import ndtr

from frontend.facing.orienter import SIZE_EDGES, Orienter
from frontend.training.optimize import muon, train

_TARGET_WIDTH = 8.0
_NOISE = 0.5
"""Added to each cue, as a share of its deviation, so that no room is learned by heart."""
_RATE = 0.0015


def _targets(sizes: np.ndarray) -> np.ndarray:
    """A bump at each size, folded back at 0 and 180."""
    images = np.stack([sizes, -sizes, 360 - sizes])[..., None]
    return np.diff(ndtr((SIZE_EDGES - images) / _TARGET_WIDTH)).sum(0).astype(np.float32)


def fit_orienter(
    cues: np.ndarray, sizes: np.ndarray, steps: int, batch: int, device: str
) -> dict[str, np.ndarray]:
    """From `(excerpt, band, cue)` cues, and each excerpt's size of theta."""
    mean, spread = cues.mean((0, 1), float), cues.std(0, float).mean(0) + 1e-3
    inputs = torch.tensor((cues - mean) / spread, dtype=torch.float32, device=device)
    targets = torch.tensor(_targets(sizes), device=device)

    def loss(network: Orienter, _: int) -> torch.Tensor:
        chosen = torch.randint(len(inputs), (batch,), device=device)
        logits = network.logits(inputs[chosen] + _NOISE * torch.randn_like(inputs[chosen]))
        return torch.nn.functional.cross_entropy(logits.float(), targets[chosen])

    parameters = train(Orienter, loss, steps, partial(muon, rate=_RATE), "steps", device)
    weight = parameters["cues.weight"] / spread
    unscaled = {"cues.weight": weight, "cues.bias": parameters["cues.bias"] - weight @ mean}
    return parameters | {name: own.astype(np.float32) for name, own in unscaled.items()}
