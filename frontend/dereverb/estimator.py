"""The learned face-orientation stage: how much of each band is late reverberation and noise."""

from functools import cache

import numpy as np

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import mel, triangles
from frontend.signal.compute import Tensor, like
from frontend.signal.context import Context
from frontend.signal.layers import Layers
from frontend.signal.stft import Stft

PLACES, BANDS_A_PLACE = 16, 8
FINE_BANDS = PLACES * BANDS_A_PLACE
RANGE = 1e-7
"""Powers count down to this share of the mean."""
COMPRESSION = 0.15
"""Powers are compared after they are raised to this."""

_WIDTH, _NARROW, _ACROSS = 64, 8, 128
_STEPS = (1, 2, 4, 8, 16, 1, 3, 1)


def chain_stft(sampling_rate: int) -> Stft:
    """48 ms windows every 16 ms. Longer ones help WPE and the beam a little, and cost more."""
    return Stft(sampling_rate, overlap=3, shift=0.016)


@cache
def band_centres() -> np.ndarray:
    """In Hz: every bin up to about 1 kHz, and even in mel from there to 8 kHz."""
    bins = chain_stft(SAMPLING_RATE).frequencies
    grid = np.linspace(bins[52], bins[-1], 4000)
    upper = np.interp(np.linspace(mel(grid[0]), mel(grid[-1]), FINE_BANDS - 50), mel(grid), grid)
    return np.concatenate([bins[2:52], upper])


@cache
def band_maps(stft: Stft) -> tuple[np.ndarray, np.ndarray]:
    """`(band, freq)` to pool power, and `(freq, band)` to spread gains.

    The top band's gain covers all above it. Bands that a low sampling rate lacks are empty.
    """
    spread = triangles(stft.frequencies, band_centres())
    pool = spread.T * (stft.frequencies <= SAMPLING_RATE / 2)
    return pool / np.maximum(pool.sum(1, keepdims=True), 1), spread


def pooled(powers: Tensor, stft: Stft) -> Tensor:
    """`(frame, band)` from `(freq, frame)`."""
    return powers.T @ like(band_maps(stft)[0].T, powers)


def conditions(thetas: np.ndarray | float, channels: int) -> np.ndarray:
    """What the network is told: where the face points, unless that is NaN, and the microphones."""
    angle, known = np.radians(np.nan_to_num(thetas)), np.isfinite(thetas)
    face = [known, known * np.cos(angle), known * np.cos(2 * angle)]
    return np.stack([*face, np.full(np.shape(thetas), 1 - 1 / channels)], -1, dtype=np.float32)


class Estimator(Layers):
    """Convolutions over time, shared by 16 frequency ranges, with a narrow path across them all."""

    def gains(self, powers: Tensor, told: Tensor, context: Context) -> Tensor:
        """`(..., frame, band)` amplitude gains, from 0 to 2, for the first of the `powers`.

        These are `(..., 3, frame, band)`: the beam's, and the microphones' mean after and before
        WPE. `told` is the `conditions`, for each frame or for one that stands for all.
        """
        xp, x = self.xp, self._input(powers, told, context)
        for k, step in enumerate(_STEPS):
            narrow = self.dense(f"{k}.narrow", x, _NARROW)
            across = self._hidden(f"{k}.across", narrow.reshape(*x.shape[:-2], -1), _ACROSS)
            back = self.dense(f"{k}.back", across, PLACES * _NARROW).reshape(narrow.shape)
            nearby = xp.concatenate([*context.nearby(str(k), x, step), back], -1)
            lasting = self.dense(f"{k}.lasting", context.mean(str(k), x), _WIDTH)
            y = self._rectified(self.dense(f"{k}.time", nearby, _WIDTH) + lasting)
            x = x + self.dense(f"{k}.add", y, _WIDTH)
        logits = self.dense("gain.add", x, BANDS_A_PLACE).reshape(*x.shape[:-2], FINE_BANDS)
        return 1 + xp.tanh(logits)

    def _input(self, powers: Tensor, told: Tensor, context: Context) -> Tensor:
        xp = self.xp
        placed = powers.reshape(*powers.shape[:-1], PLACES, BANDS_A_PLACE)
        parts = [placed[..., k, :, :, :] for k in range(3)]
        level = context.mean("level", parts[0].mean((-1, -2))[..., None, None]) + 1e-30
        beam, after, before = (xp.log(own / level + RANGE) for own in parts)
        # The mean of roots, unlike that of logs, is hardly moved by stretches of digital silence.
        root = level**0.25
        usual = 4 * xp.log(context.mean("usual", root * xp.exp(beam / 4)) / root)
        cues = xp.concatenate([(beam - usual) / 3, (after - beam) / 1.5, (before - beam) / 1.5], -1)
        steady = self.dense("usual", usual / 4 + 1, _WIDTH)
        steady = steady + self.dense("told", told, _WIDTH)[..., None, :]
        steady = steady + self.dense("place", like(4 * np.eye(PLACES), powers), _WIDTH)
        return self.dense("cues", cues, _WIDTH) + steady
