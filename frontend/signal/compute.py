"""Running one piece of code on numpy arrays, over several cores, or on torch tensors on a GPU."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from frontend.errors import FrontendError

Tensor = Any
"""A numpy array or a torch tensor."""

DEVICES = ("cpu", "cuda")

_MOST_THREADS = 8


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise FrontendError(f"there is no device {device!r}; they are {' and '.join(DEVICES)}")
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise FrontendError("the device is cuda, but torch finds no GPU")


def to_device(values: np.ndarray, device: str) -> Tensor:
    """On the CPU it stays in numpy, as importing torch takes seconds."""
    if device == "cpu":
        return values
    import torch

    return torch.tensor(values, device=device)


def precision() -> Any:
    """bfloat16 is more than twice as fast on processors that have it, and far slower on others."""
    import torch

    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def to_numpy(x: Tensor) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.numpy(force=True)


def namespace(x: Tensor) -> ModuleType:
    return np if isinstance(x, np.ndarray) else sys.modules["torch"]


def like(values: Tensor, x: Tensor) -> Tensor:
    """`values` with the type of `x`, on its device."""
    return namespace(x).asarray(values, dtype=x.dtype, device=x.device)


def windows(x: Tensor, size: int) -> Tensor:
    """A view of every run of `size` entries along the last axis."""
    if isinstance(x, np.ndarray):
        return np.lib.stride_tricks.sliding_window_view(x, size, -1)
    return x.unfold(-1, size, 1)


class _Cores:
    """While any thread is inside, BLAS has one thread, and `in_parts` has as many as BLAS had.

    BLAS gains little from its own threads on small matrices, and rounds differently with each
    number of them.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._threads = Lock(), 0, 1
        self._limits = ExitStack()

    @cached_property
    def _blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> int:
        with self._lock:
            if not self._inside:
                counts = (library["num_threads"] for library in self._blas.info())
                self._threads = min(_MOST_THREADS, min(counts, default=1))
                self._limits.enter_context(self._blas.limit(limits=1))
            self._inside += 1
        return self._threads

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.close()

    def notice_libraries(self) -> None:
        """Call this after an import that may have loaded another BLAS, as scipy's does."""
        with self._lock:
            vars(self).pop("_blas", None)
            if self._inside:
                self._limits.enter_context(self._blas.limit(limits=1))


cores = _Cores()


def in_parts(function: Callable[[slice], Tensor], x: Tensor, size: int) -> Tensor:
    """`function` of slices of up to `size` along the first axis of `x`, on all `cores`, and joined.

    A GPU takes all at once.
    """
    if not isinstance(x, np.ndarray):
        return function(slice(None))
    parts = [slice(start, start + size) for start in range(0, len(x), size)]
    with cores as threads, ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list((pool.map if threads > 1 else map)(function, parts)))
