"""Gradient descent on a network of `Layers`."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.nn.functional import linear
from tqdm import tqdm

from frontend.files import atomic
from frontend.signal.compute import precision
from frontend.signal.layers import Layers

Parameters = dict[str, torch.nn.Parameter]

_SECONDS_A_CHECKPOINT = 120
_LEAST_SIDE = 32


def adam(parameters: Iterable[torch.nn.Parameter], rate: float) -> list[torch.optim.Optimizer]:
    return [torch.optim.AdamW(parameters, rate, (0.9, 0.98), weight_decay=0.03, fused=True)]


class _Muon(torch.optim.Optimizer):
    """Momentum whose singular values are made about equal, by Newton-Schulz iteration.

    torch's own does that in bfloat16, which takes most processors longer than the rest of a step.
    """

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                x = weight.grad.lerp(momentum.lerp_(weight.grad, 0.1), 0.9)
                tall = x.shape[0] > x.shape[1]
                x = (x.T if tall else x) / (x.norm() + 1e-12)
                for _ in range(5):
                    square = x @ x.T
                    x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
                weight.mul_(1 - 0.03 * group["lr"])
                weight.sub_(x.T if tall else x, alpha=0.2 * max(x.shape) ** 0.5 * group["lr"])


def muon(parameters: Iterable[torch.nn.Parameter], rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the wide matrices, and Adam for the rest."""
    wide: list[torch.nn.Parameter] = []
    rest: list[torch.nn.Parameter] = []
    for own in parameters:
        (wide if own.ndim == 2 and min(own.shape) >= _LEAST_SIDE else rest).append(own)
    return [_Muon(wide, {"lr": rate}), *adam(rest, rate)]


def train[Kind: Layers](
    kind: type[Kind],
    loss: Callable[[Kind, int], torch.Tensor],
    steps: int,
    optimizers: Callable[[Iterable[torch.nn.Parameter]], list[torch.optim.Optimizer]],
    title: str,
    device: str,
    start: Mapping[str, np.ndarray] | None = None,
    checkpoint: Path | None = None,
) -> dict[str, np.ndarray]:
    """`loss` gets the network and the step's number. Layers are made when first asked for.

    A run goes on from an interrupted one's `checkpoint`, to the result of an unbroken one.
    """
    layers: dict[str, torch.nn.Linear] = {}
    dtype = precision() if device == "cpu" else torch.bfloat16

    def dense(name: str, x: torch.Tensor, width: int) -> torch.Tensor:
        if name not in layers:
            layers[name] = torch.nn.Linear(x.shape[-1], width, device=device)
            if name.endswith(".here"):
                torch.nn.init.constant_(layers[name].bias, -3.0)
            if name.endswith(".add"):
                for own in layers[name].parameters():
                    own.data *= 0.1
        return linear(x.to(dtype), layers[name].weight.to(dtype), layers[name].bias.to(dtype))

    torch.manual_seed(0)
    network = kind(torch, dense)
    loss(network, 0)
    parameters: Parameters = {
        f"{name}.{part}": parameter
        for name, layer in layers.items()
        for part, parameter in layer.named_parameters()
    }
    saved = {name: torch.tensor(values) for name, values in (start or {}).items()}
    if checkpoint and checkpoint.exists():
        saved = safetensors.torch.load_file(checkpoint)
    done, rules = int(saved.pop("steps", 0)), optimizers(parameters.values())
    groups = [(rule, group, group["lr"]) for rule in rules for group in rule.param_groups]
    rule_of = {own: rule for rule, group, _ in groups for own in group["params"]}
    states = {name: rule_of[own].state[own] for name, own in parameters.items()}
    for key, values in saved.items():
        name, _, part = key.partition("/")
        if part:
            states[name][part] = values.to(device, copy=True)
        else:
            parameters[name].data.copy_(values)
    last_saved = time.monotonic()
    for step in tqdm(range(done, steps), title, disable=None, leave=False):
        loss(network, step).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        for _, group, rate in groups:
            group["lr"] = rate * min(20 * (step + 1) / steps, 1, 2 * (1 - step / steps))
        for rule in rules:
            rule.step()
            rule.zero_grad()
        if checkpoint and time.monotonic() - last_saved >= _SECONDS_A_CHECKPOINT:
            tensors = {
                f"{name}/{part}": own for name in states for part, own in states[name].items()
            }
            with atomic(checkpoint) as temporary:
                tensors |= {**parameters, "steps": torch.tensor(step + 1)}
                safetensors.torch.save_file(tensors, temporary)
            last_saved = time.monotonic()
    return {name: parameter.numpy(force=True) for name, parameter in parameters.items()}
