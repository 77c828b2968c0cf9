"""MVDR beams whose covariances come from masks, which the talkers' tracks start off."""

import numpy as np

from frontend.signal.bands import power
from frontend.signal.matrices import inverse_root, mean_diagonal, outer_sum, whitener
from frontend.spatial.beamform import distortionless

_ROUNDS = 4
_LOADING = 0.01
_PRIOR_FRAMES = 4.0
_QUIET = 0.1


def _trace(matrices: np.ndarray) -> np.ndarray:
    return matrices.shape[-1] * mean_diagonal(matrices)


def _masks(
    spectrum: np.ndarray, steering: np.ndarray, field: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """`(freq, class, frame)` for the talkers and then the rest, by a mixture of angular Gaussians.

    Each talker's class starts as their plane wave over diffuse sound. The classes' shares in a
    frame are common to all frequencies, which keeps each class on one talker.
    """
    channels = spectrum.shape[1]
    identity = np.eye(channels, dtype=np.float32)
    white = whitener(field + _LOADING * identity)
    x, waves = white @ spectrum, white @ steering.transpose(0, 2, 1)
    x /= np.sqrt(power(x).sum(1, keepdims=True)) + np.float32(1e-20)
    waves = (waves / np.linalg.norm(waves, axis=1, keepdims=True)).transpose(0, 2, 1)
    waves = np.pad(waves, ((0, 0), (0, 1), (0, 0)))
    start = channels * outer_sum(waves[..., None]) + identity
    start /= mean_diagonal(start)
    allowed = np.pad(np.where(active, 1, _QUIET), ((0, 1), (0, 0)), constant_values=1)
    shapes, shares, x = start, allowed, x[:, None]
    for remaining in reversed(range(_ROUNDS + 1)):
        root = inverse_root(shapes)
        spread = power(root @ x).sum(2) + np.float32(1e-10)
        volume = np.log(np.einsum("fkmm->fkm", root).real).sum(2, keepdims=True)
        scores = np.log(shares, dtype=np.float32) + 2 * volume - channels * np.log(spread)
        masks = np.exp(scores - scores.max(1, keepdims=True))
        masks /= masks.sum(1, keepdims=True)
        if remaining:
            shares = (masks.mean(0) + 0.01) * allowed
            shapes = channels * outer_sum(x, (masks / spread)[:, :, None]) + _PRIOR_FRAMES * start
            shapes = shapes / mean_diagonal(shapes) + 1e-4 * identity
    return masks


def mvdr(
    spectrum: np.ndarray, steering: np.ndarray, field: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """`(freq, talker, frame)`: each talker as delay-and-sum would hear them if they were alone.

    `field` is the covariance of diffuse sound and known noise, and `active` is `(talker, frame)`.
    """
    scale = np.float32(np.abs(spectrum).max() or 1)
    spectrum = np.ascontiguousarray(spectrum) / scale
    masks = _masks(spectrum, steering, field, active)
    classes = outer_sum(spectrum[:, None], masks[:, :, None]).astype(complex)
    total, own = classes.sum(1, keepdims=True), classes[:, :-1]
    loading = (1e-4 * _trace(total) + 1e-20) / spectrum.shape[1] * np.eye(spectrum.shape[1])
    ratio = np.linalg.solve(total - own + loading, own)
    weights = (ratio / (_trace(ratio) + 1e-9)) @ distortionless(steering)[..., None]
    return weights[..., 0].conj().astype(np.complex64) @ spectrum * scale
