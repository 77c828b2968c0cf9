"""A room response as the decay of energy in each band."""

import numpy as np

from frontend.errors import FrontendError
from frontend.signal.bands import BANDS, band_power
from frontend.signal.stft import Stft

LAGS = 100
EARLY_LAGS = 4
"""Lags from this one on are late. Through a 40 ms window, they hold what arrives after 35 ms."""

_ONSET = 0.2


def normalized(envelope: np.ndarray) -> np.ndarray:
    return envelope / np.maximum(envelope.sum(-1, keepdims=True), np.finfo(np.float32).tiny)


def anechoic() -> np.ndarray:
    return np.tile(np.eye(1, LAGS, dtype=np.float32), (BANDS, 1))


def response_envelope(response: np.ndarray, sampling_rate: int) -> np.ndarray:
    """The envelope of a mono response. Any delay before the direct sound is dropped."""
    stft, level = Stft(sampling_rate), np.abs(response[0])
    if not level.any():
        raise FrontendError("the room response is all zeros")
    direct = int(np.argmax(level >= _ONSET * level.max()))
    # The direct sound is put one hop in, which is the middle of frame `overlap / 2`.
    padded = np.pad(response / level.max(), ((0, 0), (stft.hop, LAGS * stft.hop)))
    power = band_power(padded[:, direct : direct + (LAGS + 1) * stft.hop], stft)
    middle = stft.overlap // 2
    power[:, middle] += power[:, :middle].sum(1)
    return normalized(power[:, middle : middle + LAGS])
