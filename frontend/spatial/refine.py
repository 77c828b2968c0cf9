"""A beam that starts from the localiser's direction, and learns the rest from the sound."""

import numpy as np

from frontend.signal.bands import power
from frontend.signal.compute import Tensor, like, namespace
from frontend.signal.matrices import adjoint, inverse_root, loaded, mean_diagonal
from frontend.spatial.beamform import distortionless, noise_field
from frontend.spatial.geometry import Array
from frontend.spatial.headings import Heading

_LOADING = 1e-3
_DIFFUSE_LOADING = 0.01
_SQUARINGS = 2
_SHARPNESS = 8.0
_LEAST_SHARE = 0.01
_NOISE_WEIGHT = 3.0


def _share(spectrum: Tensor, directions: np.ndarray, diffuse: np.ndarray) -> Tensor:
    """`(freq, frame)`: how much better each bin fits the first direction than the others."""
    xp, white = namespace(spectrum), inverse_root(loaded(diffuse, _DIFFUSE_LOADING))
    waves = directions @ white.swapaxes(1, 2)
    waves /= np.linalg.norm(waves, axis=2, keepdims=True) + 1e-20
    x = like(white, spectrum) @ spectrum
    match = power(like(waves.conj(), x) @ x) / (power(x).sum(1)[:, None] + 1e-20)
    odds = xp.exp(_SHARPNESS * match)
    return (odds[:, 0] / odds.sum(1)) ** 2 + _LEAST_SHARE


def refined_beam(
    spectrum: Tensor,
    variance: Tensor,
    heading: Heading,
    array: Array | None,
    frequencies: np.ndarray,
    noise: np.ndarray | None,
) -> Tensor:
    """`(freq, frame)`: the talker at the microphones' mean level, with the first one's phase.

    This is MVDR against the covariance of frames weighted by the inverse of `variance`, the wanted
    speech's power, which with WPE before it makes the convolutional beamformer WPD. Its steering
    vector is the direction that stands out most from that covariance, found by power iteration from
    the heading. So it also gathers the reflections that come with the direct sound. `noise` is the
    `relative_noise` of a recording of noise alone.
    """
    xp, wanted, share, start = namespace(spectrum), spectrum, 1.0, None
    if array is not None and heading.azimuths:
        directions = array.steering(frequencies, np.array(heading.azimuths), 0)
        start = like(directions[:, 0, :, None], spectrum)
        if heading.vacant:
            weights = distortionless(
                directions[:, :1], None if noise is None else noise_field(noise)[:, None]
            )
            return (like(weights.conj(), spectrum) @ spectrum)[:, 0]
        if len(heading.azimuths) > 1:
            share = _share(spectrum, directions, array.coherence(frequencies))
            wanted = spectrum * share[:, None]
    conjugate = adjoint(spectrum)
    speech = wanted @ conjugate
    unwanted = (spectrum * (1 / (variance * share))[:, None]) @ conjugate
    if noise is not None:
        unwanted = unwanted + _NOISE_WEIGHT * mean_diagonal(unwanted) * like(noise, unwanted)
    unwanted = loaded(unwanted, _LOADING)
    inverse = xp.linalg.inv(unwanted / mean_diagonal(unwanted))
    ratio = speech @ inverse
    for _ in range(_SQUARINGS):
        ratio = ratio / (abs(mean_diagonal(ratio)) + 1e-30)
        ratio = ratio @ ratio
    steering = ratio @ (speech[..., :1] if start is None else start)
    steering = steering / xp.sqrt(power(steering).mean(1)[:, None] + 1e-30)
    weights = adjoint(inverse @ steering)
    phase = steering[:, :1] / (abs(steering[:, :1]) + 1e-15)
    return (weights * (phase / ((weights @ steering).real + 1e-30)) @ spectrum)[:, 0]
