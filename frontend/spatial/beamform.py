"""Delay-and-sum toward the dominant talker."""

from dataclasses import dataclass

import numpy as np

from frontend.signal.stft import Stft
from frontend.spatial.geometry import MicrophoneArray, steering_vectors
from frontend.spatial.localize import blind_delays, locate, onset_covariance

DEAD_CHANNEL_RATIO = 1e-4
"""A channel with less than this share of the strongest one's power is left out of the sum."""


@dataclass(frozen=True)
class Beam:
    """Fixed weights `(freq, channel)`, and the azimuth they point at if the geometry is known."""

    weights: np.ndarray
    stft: Stft
    azimuth: float | None

    def step(self, spectrum: np.ndarray, state: None) -> tuple[np.ndarray, None]:
        return np.einsum("fm,fmt->ft", self.weights.conj(), spectrum)[:, None], state

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return samples if len(samples) == 1 else self.stft.process(samples, self.step, None)


def steer(
    samples: np.ndarray,
    sampling_rate: int,
    array: MicrophoneArray | None = None,
    azimuth: float | None = None,
) -> Beam:
    """Point at `azimuth`, or else at the talker. Without an array the delays are found blindly."""
    stft = Stft(sampling_rate, overlap=2, shift=0.016)
    if len(samples) == 1:
        return Beam(np.ones((len(stft.frequencies), 1), np.complex64), stft, None)
    level = np.array([channel.var() for channel in samples])
    alive = (level >= DEAD_CHANNEL_RATIO * level.max()).astype(np.float32)
    if array is not None and azimuth is not None:
        delays = array.delays(azimuth, 0.0)
    else:
        covariance = onset_covariance(stft.blocks(samples)) * np.outer(alive, alive)
        if array is None:
            delays = blind_delays(covariance, stft)
        else:
            azimuth, elevation = locate(covariance, array, stft)
            delays = array.delays(azimuth, elevation)
    return Beam(steering_vectors(delays, stft.frequencies) * alive / alive.sum(), stft, azimuth)
