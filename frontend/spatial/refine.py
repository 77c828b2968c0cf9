"""A beam that starts from the localiser's direction, and learns the rest from the sound."""

from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Bearings:
    """`(freq, talker, channel)` steering vectors, the wanted talker's first.

    Where there are rivals, `white` whitens diffuse sound.
    """

    directions: np.ndarray
    white: np.ndarray | None

    @staticmethod
    def of(array: Array, frequencies: np.ndarray, azimuths: Sequence[float]) -> Bearings:
        white = None
        if len(azimuths) > 1:
            white = inverse_root(loaded(array.coherence(frequencies), _DIFFUSE_LOADING))
        return Bearings(array.steering(frequencies, np.array(azimuths), 0), white)

    def __getitem__(self, bins: slice) -> Bearings:
        return Bearings(self.directions[bins], None if self.white is None else self.white[bins])


def _share(spectrum: Tensor, directions: np.ndarray, white: np.ndarray) -> Tensor:
    """`(freq, frame)`: how much better each bin fits the first direction than the others."""
    waves = directions @ white.swapaxes(1, 2)
    waves /= np.linalg.norm(waves, axis=2, keepdims=True) + 1e-20
    x = like(white, spectrum) @ spectrum
    match = power(like(waves.conj(), x) @ x) / (power(x).sum(1)[:, None] + 1e-20)
    odds = namespace(spectrum).exp(_SHARPNESS * match)
    return (odds[:, 0] / odds.sum(1)) ** 2 + _LEAST_SHARE


def covariances(
    spectrum: Tensor, variance: Tensor, bearings: Bearings | None
) -> tuple[Tensor, Tensor]:
    """That of the wanted speech, and that of frames weighted by the inverse of its `variance`."""
    wanted, share, conjugate = spectrum, 1.0, adjoint(spectrum)
    if bearings is not None and bearings.white is not None:
        share = _share(spectrum, bearings.directions, bearings.white)
        wanted = spectrum * share[:, None]
    return wanted @ conjugate, (spectrum * (1 / (variance * share))[:, None]) @ conjugate


def refined_weights(
    speech: Tensor, unwanted: Tensor, bearings: Bearings | None, reference: int = 0
) -> Tensor:
    """`(freq, 1, channel)`: they give the talker at the mean level, with the `reference`'s phase.

    This is MVDR against `unwanted`, which with WPE before it makes the convolutional beamformer
    WPD. Its steering vector is the direction that stands out most from that covariance, found by
    power iteration from the bearing. So it also gathers the reflections that come with the direct
    sound.
    """
    xp, unwanted = namespace(speech), loaded(unwanted, _LOADING)
    inverse = xp.linalg.inv(unwanted / mean_diagonal(unwanted))
    speech = speech / (mean_diagonal(speech) + 1e-30)
    ratio = speech @ inverse
    for _ in range(_SQUARINGS):
        ratio = ratio / (abs(mean_diagonal(ratio)) + 1e-30)
        ratio = ratio @ ratio
    start = speech[..., reference] if bearings is None else like(bearings.directions[:, 0], speech)
    steering = ratio @ start[..., None]
    steering = steering / xp.sqrt(power(steering).mean(1)[:, None] + 1e-30)
    weights, own = adjoint(inverse @ steering), steering[:, reference, None]
    return weights * (own / (abs(own) + 1e-15) / ((weights @ steering).real + 1e-30))


def refined_beam(
    spectrum: Tensor,
    variance: Tensor,
    heading: Heading,
    array: Array | None,
    frequencies: np.ndarray,
    noise: np.ndarray | None,
) -> Tensor:
    """`(freq, frame)`. `noise` is the `relative_noise` of a recording of noise alone."""
    bearings = None
    if array is not None and heading.azimuths:
        bearings = Bearings.of(array, frequencies, heading.azimuths)
        if heading.vacant:
            field = None if noise is None else noise_field(noise)[:, None]
            weights = distortionless(bearings.directions[:, :1], field)
            return (like(weights.conj(), spectrum) @ spectrum)[:, 0]
    speech, unwanted = covariances(spectrum, variance, bearings)
    if noise is not None:
        unwanted = unwanted + _NOISE_WEIGHT * mean_diagonal(unwanted) * like(noise, unwanted)
    return (refined_weights(speech, unwanted, bearings) @ spectrum)[:, 0]
