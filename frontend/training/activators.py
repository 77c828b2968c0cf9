"""The networks of Takeda and Komatani (2016), which map noise eigenvectors to a block's label."""

from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from frontend.signal.compute import precision
from frontend.signal.matrices import outer_sum

_GROUP = 8
"""Sub-bands to one partially integrated layer, and those layers to the integrated one."""
_BLOCKS_AT_ONCE = 192


class _Integration(nn.Module):
    """Independent affine layers on `(layer, block, input)`, which start as joined identities.

    Each also has one factor on all its weights. That adds no freedom, but can take large steps,
    which in the weights themselves would drown the differences between neighbouring positions.
    """

    def __init__(self, layers: int, inputs: int, labels: int, copies: int, gain: float) -> None:
        super().__init__()
        identity = torch.eye(inputs, labels).repeat(layers, copies, 1)
        identity[..., -1] = 0
        self.weight = nn.Parameter(identity)
        self.bias = nn.Parameter(torch.zeros(layers, 1, labels))
        self.log_gain = nn.Parameter(torch.full((layers, 1, 1), np.log(gain)))

    def forward(self, x: Tensor) -> Tensor:
        return (x @ self.weight.to(x.dtype)) * self.log_gain.exp() + self.bias


def _packed(vectors: Tensor) -> Tensor:
    """x xᴴ as real numbers, such that the inner product of two is |aᴴx|²."""
    outer = vectors[..., :, None] * vectors[..., None, :].conj()
    return (outer.real + outer.imag).flatten(-2)


class Hierarchical(nn.Module):
    """Directional activators (equation 4), then three layers that integrate the bands' images.

    Each layer's inputs are shifted, which keeps it affine. The first sigmoid starts in its tail,
    where only a close match counts, and the second in its linear part, so that bands add up.
    """

    def __init__(self, bins: int, channels: int, labels: int) -> None:
        super().__init__()
        count = max(1, labels - 1)
        self.activators = nn.Parameter(torch.randn(bins, count, channels, 2))
        self.sub_band = _Integration(bins, count, labels, channels - 1, 3)
        self.partial = _Integration(bins // _GROUP, labels, labels, _GROUP, 0.17)
        self.integrated = _Integration(1, labels, labels, bins // _GROUP, 200)
        self.silence = nn.Parameter(torch.tensor(7.0))
        self._activator_rate = 0.03
        self.constrain()

    @torch.no_grad()
    def constrain(self) -> None:
        self.activators.div_(self.activators.norm(dim=(2, 3), keepdim=True))

    @torch.no_grad()
    def start_from(self, vectors: np.ndarray, labels: np.ndarray) -> None:
        """Each activator becomes the vector most nearly orthogonal to its label's noise spaces.

        It is near its best then, and larger steps would only chase the training set's echoes.
        """
        self._activator_rate = 2e-5
        for label in np.unique(labels[labels < self.activators.shape[1]]):
            own = vectors[labels == label].transpose(1, 3, 0, 2)
            best = np.linalg.eigh(outer_sum(own.reshape(*own.shape[:2], -1)))[1][:, :, 0]
            self.activators[:, label] = torch.view_as_real(torch.from_numpy(best))

    def image(self, vectors: Tensor) -> Tensor:
        """1 - |aᴴe| as `(freq, block, eigenvector and activator)`."""
        packed = _packed(vectors.transpose(0, 1)).flatten(1, 2)
        squares = packed @ _packed(torch.view_as_complex(self.activators)).transpose(1, 2)
        roots = (squares.to(precision()) + 1e-5).sqrt()
        return 1 - roots.reshape(len(packed), len(vectors), -1)

    def forward(self, vectors: Tensor) -> Tensor:
        x = self.sub_band(self.image(vectors) - 1)
        for layer in (self.partial, self.integrated):
            images = x.sigmoid()
            centred = images - images.mean(2, keepdim=True)
            x = layer(centred.unflatten(0, (len(layer.weight), -1)).transpose(1, 2).flatten(2))
        return x[0] + nn.functional.pad(self.silence[None], (x.shape[2] - 1, 0))

    def rates(self) -> list[dict[str, object]]:
        layers = (self.sub_band, self.partial, self.integrated)
        return [
            {"params": [self.activators], "lr": self._activator_rate},
            {"params": [p for layer in layers for p in (layer.weight, layer.bias)], "lr": 1e-6},
            {"params": [layer.log_gain for layer in layers], "lr": 1e-2},
            {"params": [self.silence], "lr": 0.1},
        ]


class Naive(nn.Module):
    """Seven fully connected layers of 1,024 units, on real and imaginary parts."""

    def __init__(self, bins: int, channels: int, labels: int) -> None:
        super().__init__()
        sizes = [2 * bins * channels * (channels - 1), *[1024] * 6, labels]
        self.layers = nn.ModuleList(starmap(nn.Linear, pairwise(sizes)))
        for layer in self.layers:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def constrain(self) -> None:
        """It has no constraint."""

    def forward(self, vectors: Tensor) -> Tensor:
        x = torch.view_as_real(vectors).flatten(1)
        with torch.autocast("cpu", enabled=precision() == torch.bfloat16, cache_enabled=False):
            for k, layer in enumerate(self.layers):
                x = layer(x.relu() if k else x)
        return x

    def rates(self) -> list[dict[str, object]]:
        return [{"params": self.parameters(), "lr": 5e-4}]


Classifier = Hierarchical | Naive

Blocks = tuple[np.ndarray, np.ndarray]
"""`Subspaces.noise`, and labels from 0. The last label is no source."""


@dataclass(frozen=True)
class Schedule:
    """With `random_start`, activators start as in the paper, and not from the data."""

    steps: int
    batch: int = 96
    random_start: bool = False
    device: str = "cpu"


def fit_classifier(
    kind: type[Classifier], blocks: Blocks, count: int, plan: Schedule, start: Blocks | None = None
) -> Classifier:
    """By cross-entropy. Activators start from the blocks `start`, by default the training ones."""
    (vectors, labels), steps = blocks, plan.steps
    torch.manual_seed(0)
    network, rng = kind(vectors.shape[1], vectors.shape[3], count), np.random.default_rng(0)
    if isinstance(network, Hierarchical) and not plan.random_start:
        network.start_from(*(start or blocks))
    network.to(plan.device)
    optimizer = torch.optim.Adam(network.rates(), betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(20 * (step + 1) / steps, 1.05 * (1 - step / steps))
    )
    epochs = [rng.permutation(len(labels)) for _ in range(-(-steps * plan.batch // len(labels)))]
    order = np.concatenate(epochs)[: steps * plan.batch].reshape(steps, -1)
    for chosen in tqdm(order, kind.__name__, disable=None, leave=False):
        optimizer.zero_grad()
        inputs, truth = (torch.from_numpy(own[chosen]).to(plan.device) for own in blocks)
        nn.functional.cross_entropy(network(inputs).float(), truth).backward()
        optimizer.step()
        schedule.step()
        network.constrain()
    return network.cpu().eval()


@torch.inference_mode()
def posteriors(network: Classifier, vectors: np.ndarray) -> np.ndarray:
    """`(block, label)`."""
    starts = range(0, len(vectors), _BLOCKS_AT_ONCE)
    pieces = (vectors[k : k + _BLOCKS_AT_ONCE].copy() for k in starts)
    return torch.cat([network(torch.from_numpy(x)).float().softmax(1) for x in pieces]).numpy()
