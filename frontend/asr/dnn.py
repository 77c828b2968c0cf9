"""The HMM-DNN's network: from a window of 40-dimensional fbank to scores of tied states."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from safetensors.torch import load_file

from frontend.files import PathLike
from frontend.signal.layers import Layers

OFFSETS = (-20, -15, -11, -8, -6, -4, -2, -1, 0, 1, 2, 4, 6, 8, 11, 15)
"""The frames in a window. It reaches further back than ahead, as reverberation does."""

_SPREAD = 3.0


def normalized(fbank: torch.Tensor) -> torch.Tensor:
    """Less the mean over the utterance, and of about unit size."""
    return (fbank - fbank.mean(0)) / _SPREAD


@dataclass(frozen=True)
class Perceptron(Layers):
    def logits(
        self, windows: torch.Tensor, widths: list[int], masks: torch.Tensor | None = None
    ) -> torch.Tensor:
        """`widths` ends with the number of states. `masks` are each hidden layer's dropout."""
        x = windows.flatten(1)
        for k, width in enumerate(widths[:-1]):
            x = self._hidden(f"layer{k}", x, width)
            x = x if masks is None else x * masks[k].to(x.dtype)
        return self.dense(f"layer{len(widths) - 1}", x, widths[-1]).float()


@dataclass(frozen=True)
class Dnn:
    """`parameters` are each layer's weight and bias, and the states' `log_prior`."""

    parameters: Mapping[str, torch.Tensor]

    def scores(self, fbank: torch.Tensor) -> torch.Tensor:
        """`(frame, state)` log posterior over prior, which stands in for the likelihood."""
        layers = range(len(self.parameters) // 2)
        widths = [len(self.parameters[f"layer{k}.bias"]) for k in layers]
        frames = torch.arange(len(fbank))[:, None] + torch.tensor(OFFSETS)
        windows = normalized(fbank)[frames.clamp(0, len(fbank) - 1)]
        logits = Perceptron.of(self.parameters).logits(windows, widths)
        return logits.log_softmax(1) - self.parameters["log_prior"]

    @staticmethod
    def load(path: PathLike) -> "Dnn":
        return Dnn(load_file(path))
