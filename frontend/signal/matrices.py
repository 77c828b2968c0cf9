"""Covariances across channels. All of these take numpy arrays and torch tensors alike."""

import numpy as np
from scipy.linalg import lapack

from frontend.signal.compute import Tensor, namespace


def adjoint(matrices: Tensor) -> Tensor:
    return matrices.conj().swapaxes(-1, -2)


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


def solve_positive(matrices: Tensor, right: Tensor) -> Tensor:
    """For a batch of large covariances, where Cholesky in single precision is the faster way."""
    if not isinstance(matrices, np.ndarray):
        return namespace(matrices).linalg.solve(matrices, right)
    posv, solutions = lapack.get_lapack_funcs("posv", [matrices]), []
    for matrix, own in zip(matrices, right, strict=True):
        _, solution, indefinite = posv(matrix, own)
        solutions.append(np.linalg.solve(matrix, own) if indefinite else solution)
    return np.stack(solutions)
