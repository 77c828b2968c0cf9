"""Delay-and-sum toward one talker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform
from frontend.spatial.aims import aim
from frontend.spatial.geometry import Array, steering_vectors
from frontend.spatial.interference import live_channels, relative_noise
from frontend.spatial.srp import blind_delays, locate, onset_covariance
from frontend.spatial.tracking import Track

_NOISE_WEIGHT = 10.0
"""Given noise is cancelled where it is within this factor of the rest of the sound."""


def beam_stft(sampling_rate: int) -> Stft:
    return Stft(sampling_rate, overlap=2, shift=0.016)


def distortionless(steering: np.ndarray, covariance: np.ndarray | None = None) -> np.ndarray:
    """Weights `(..., channel)` that pass `steering` unchanged, and least of `covariance`.

    Without one, this is delay-and-sum.
    """
    weights = steering
    if covariance is not None:
        weights = np.linalg.solve(covariance, steering[..., None])[..., 0]
    gain = (steering.conj() * weights).sum(-1, keepdims=True).real
    return (weights / np.where(gain > 0, gain, 1)).astype(np.complex64)


def noise_field(noise: np.ndarray) -> np.ndarray:
    """The covariance for a fixed beam to pass least of, given a `relative_noise`."""
    return _NOISE_WEIGHT * noise + np.eye(noise.shape[-1])


@dataclass(frozen=True)
class Beam:
    """`weights` is `(stretch, freq, channel)`, for stretches from each of `starts` seconds on.

    `azimuth` is where the first points, if the geometry is known.
    """

    weights: np.ndarray
    starts: Sequence[float] | None
    stft: Stft
    azimuth: float | None

    def step(self, spectrum: np.ndarray, stretch: int) -> tuple[np.ndarray, int]:
        output = np.einsum("fm,fmt->ft", self.weights[stretch].conj(), spectrum)[:, None]
        return output, min(stretch + 1, len(self.weights) - 1)

    def __call__(self, samples: Waveform) -> np.ndarray:
        if len(samples) == 1:
            return np.asarray(samples)
        return self.stft.process(samples, self.step, 0, self.starts)

    def aligned(self, samples: np.ndarray, start: float) -> np.ndarray:
        """Each channel in use, as it enters the sum. `samples` begin `start` seconds in."""
        starts, duration = (
            np.array(self.starts or [0.0]) - start,
            samples.shape[1] / self.stft.sampling_rate,
        )
        kept = slice(
            int(np.searchsorted(starts, 0, "right")) - 1, int(np.searchsorted(starts, duration))
        )
        used = np.flatnonzero(self.weights.any((0, 1)))
        weights = len(used) * self.weights[kept][:, :, used, None].conj()

        def step(spectrum: np.ndarray, stretch: int) -> tuple[np.ndarray, int]:
            return weights[stretch] * spectrum, stretch + 1

        return self.stft.process(samples[used], step, 0, starts[kept].clip(0).tolist())

    def held(self) -> Beam:
        """The first stretch's weights for good, as an impulse response needs."""
        return replace(self, weights=self.weights[:1], starts=None)


def steer(
    samples: Waveform,
    sampling_rate: int,
    array: Array | None = None,
    toward: float | Track | None = None,
    noise: np.ndarray | None = None,
) -> Beam:
    """Point `toward` an azimuth, along a track, or else at the loudest talker by SRP-PHAT.

    Without an array the delays are found blindly. `noise` is a recording of noise to cancel.
    """
    stft, starts, azimuth = beam_stft(sampling_rate), None, None
    if len(samples) == 1:
        return Beam(np.ones((1, len(stft.frequencies), 1), np.complex64), None, stft, None)
    alive = np.isin(range(len(samples)), live_channels(samples))
    pairs = np.outer(alive, alive)
    if array is None:
        delays = blind_delays(onset_covariance(stft.blocks(samples)) * pairs, stft)
        steering = steering_vectors(delays, stft.frequencies)[None]
    else:
        if isinstance(toward, Track):
            aims = aim(samples, stft, array, [toward])
            starts = [own.start for own in aims]
            directions = [(own.azimuths[0], own.elevations[0]) for own in aims]
        else:
            covariance = onset_covariance(stft.blocks(samples)) * pairs
            directions = [locate(covariance, array, stft, toward)]
        azimuth = float(directions[0][0])
        steering = np.stack([array.steering(stft.frequencies, *own) for own in directions])
    unwanted = None
    if noise is not None:
        unwanted = noise_field(relative_noise(noise, samples, stft) * pairs)
    return Beam(distortionless(steering * alive, unwanted), starts, stft, azimuth)
