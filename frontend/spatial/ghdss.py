"""Geometrically constrained high-order decorrelation-based source separation, as in HARK."""

import numpy as np

from frontend.signal.bands import power
from frontend.spatial.beamform import distortionless

State = tuple[np.ndarray, np.ndarray] | None
"""The separation matrices W `(freq, talker, channel)`, and the steering that they started from."""

_SAME_PLACE = 0.9


def _step_size(error: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The step that would take the cost to zero if it were linear, for each frequency."""
    cost, slope = (power(x).sum((1, 2), keepdims=True) for x in (error, gradient))
    return cost / (2 * slope + 1e-20)


def ghdss(spectrum: np.ndarray, steering: np.ndarray, state: State) -> tuple[np.ndarray, State]:
    """`(freq, talker, frame)`. W starts from delay-and-sum, and again whenever a talker moves.

    Each frame, it descends on the outputs' high-order correlation and on |WA - I|².
    """
    kept = state is not None and state[1].shape == steering.shape
    if state is None or not kept or (state[1].conj() * steering).real.mean() < _SAME_PLACE:
        state = distortionless(steering).conj(), steering
    unmixing, identity = state[0].copy(), np.eye(steering.shape[1], dtype=np.float32)
    mixing, adjoint = steering.transpose(0, 2, 1), steering.conj()
    # tanh depends on level, so each frequency is brought to unit power.
    scale = np.sqrt(power(spectrum).mean((1, 2), keepdims=True)) + np.float32(1e-20)
    frames = np.ascontiguousarray((spectrum / scale).transpose(2, 0, 1))
    output = np.empty((len(frames), *unmixing.shape[:2]), np.complex64)
    for t, x in enumerate(frames):
        output[t] = y = np.einsum("fkm,fm->fk", unmixing, x)
        size = np.abs(y)
        phase, squashed = y / (size + np.float32(1e-20)), np.tanh(size)
        slope = (squashed + size * (1 - squashed**2)) * phase
        correlation = (squashed * phase)[:, :, None] * y.conj()[:, None] * (1 - identity)
        separation = (correlation * slope[:, None]).sum(2, keepdims=True) * x.conj()[:, None]
        leak = unmixing @ mixing - identity
        constraint = leak @ adjoint
        unmixing -= _step_size(correlation, separation) * separation
        unmixing -= _step_size(leak, constraint) * constraint
    return output.transpose(1, 2, 0) * scale, (unmixing, state[1])
