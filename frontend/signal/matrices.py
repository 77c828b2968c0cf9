"""Covariances across channels. A `Tensor` may be a numpy array or a torch tensor."""

from functools import cache
from types import ModuleType

import numpy as np

from frontend.signal.compute import Tensor, cores, namespace

_SMALL = 24


def adjoint(matrices: Tensor) -> Tensor:
    return matrices.conj().swapaxes(-1, -2)


def outer_sum(spectrum: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """`(..., channel, channel)`: the weighted sum of x xᴴ over the frames."""
    spectrum = np.ascontiguousarray(spectrum)
    return (spectrum * weights) @ adjoint(spectrum)


def mean_diagonal(matrices: Tensor) -> Tensor:
    """Of shape `(..., 1, 1)`."""
    return (matrices.diagonal(0, -2, -1).real.sum(-1) / matrices.shape[-1])[..., None, None]


def loaded(matrices: Tensor, share: float) -> Tensor:
    """With a `share` of the mean diagonal added to it. A matrix of zeros becomes invertible too."""
    level, xp = mean_diagonal(matrices), namespace(matrices)
    identity = xp.eye(matrices.shape[-1], dtype=level.dtype, device=level.device)
    return matrices + (share * level + (level == 0)) * identity


def inverse_root(covariance: Tensor) -> Tensor:
    """A triangular matrix that whitens what has this covariance."""
    linalg = namespace(covariance).linalg
    return linalg.inv(linalg.cholesky(covariance))


def whitener(covariance: np.ndarray) -> np.ndarray:
    """The inverse square root of each Hermitian numpy matrix, which is Hermitian too."""
    values, vectors = np.linalg.eigh(covariance)
    root = (vectors / np.sqrt(values)[..., None, :]) @ adjoint(vectors)
    return root.astype(np.complex64)


@cache
def _lapack() -> ModuleType:
    from scipy.linalg import lapack  # Slow to import.

    cores.notice_libraries()
    return lapack


def solve_positive(matrices: Tensor, right: Tensor) -> Tensor:
    """For a batch of covariances. Large ones go faster by Cholesky, in single precision."""
    if not isinstance(matrices, np.ndarray) or matrices.shape[-1] <= _SMALL:
        return namespace(matrices).linalg.solve(matrices, right)
    posv, solutions = _lapack().get_lapack_funcs("posv", [matrices]), []
    for matrix, own in zip(matrices, right, strict=True):
        _, solution, indefinite = posv(matrix, own)
        solutions.append(np.linalg.solve(matrix, own) if indefinite else solution)
    return np.stack(solutions)
