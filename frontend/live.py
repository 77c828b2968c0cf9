"""The default chain on live audio, one `(freq, channel)` frame at a time."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from frontend.chain import DELAY, Chain, Stretch, cues, speech_variance
from frontend.dereverb.adaptive_wpe import AdaptiveWpe
from frontend.dereverb.estimator import conditions
from frontend.signal import SAMPLING_RATE
from frontend.signal.activity import fluctuates, loudness
from frontend.signal.bands import power
from frontend.signal.context import Past
from frontend.signal.stft import Stft
from frontend.spatial.adaptive_beam import AdaptiveBeam
from frontend.spatial.geometry import Array

_PAUSE = 94
"""Frames of steady sound, 1.5 s, after which nothing adapts until the sound changes."""
_TURNING = 0.12
"""The share of the way to a new theta that the parameters go in a frame."""
_FORGOTTEN = 0.8
_CREDIT = 0.995
_SILENT = 1e-20

_conditions = lru_cache(maxsize=8)(conditions)


class Canceller:
    """`chain.cancel`, causally. While its `past` is holding, nothing adapts."""

    def __init__(self, stft: Stft, channels: int, array: Array | None = None) -> None:
        self._stft, self.past = stft, Past()
        self._mean = np.full((channels, 1), 1 / channels, np.float32)
        self.wpe = AdaptiveWpe(int((stft.frequencies <= SAMPLING_RATE / 2).sum()), channels, DELAY)
        self.beam = AdaptiveBeam(stft.frequencies, channels, array) if channels > 1 else None

    def __call__(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        early = self.wpe(frame)
        beam = (self.beam(early) if self.beam else early[:, 0])[:, None]
        heard, before = power(beam), power(frame) @ self._mean
        if not self.past.holding:
            variance = speech_variance(heard, self._stft, self.past)[:, 0]
            self.wpe.learn(variance)
            if self.beam:
                self.beam.learn(variance)
        return beam, cues(heard, early[:, :, None], before, self._stft)


def cancel_causally(stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
    """What `chain.cancel` gives, as it comes out live from a cold start."""
    canceller = Canceller(stretch.stft, stretch.spectrum.shape[1])
    beams, powers = zip(*map(canceller, stretch.spectrum.transpose(2, 0, 1).copy()), strict=True)
    return np.concatenate(beams, 1), np.concatenate(powers, 1)


class LiveChain:
    """`chain` has the causal network. Digital silence passes by, and leaves all as it was."""

    def __init__(self, chain: Chain, stft: Stft, channels: int, array: Array | None) -> None:
        self._chain, self._stft, self._used = chain, stft, np.arange(channels)
        self._canceller = Canceller(stft, channels, array)
        self._levels: deque[float] = deque(maxlen=_PAUSE)
        self._told: np.ndarray | None = None
        self._credit = 0.0

    def use(self, channels: np.ndarray) -> None:
        """Those that are neither dead nor copies. The others do no harm, so they stay in."""
        self._used = channels
        if self._canceller.beam:
            self._canceller.beam.reference = int(channels[0])

    def aim(self, azimuths: Sequence[float], moved: bool) -> None:
        """At the first. What was learned for another place is mostly dropped."""
        wpe, beam = self._canceller.wpe, self._canceller.beam
        assert beam
        beam.aim(azimuths)
        if moved:
            wpe.forget(_FORGOTTEN)
            beam.forget(1)

    def __call__(self, frame: np.ndarray, theta: float) -> np.ndarray:
        """`(freq, 1)`. `theta` is NaN if it is unknown."""
        powers, past = power(frame), self._canceller.past
        if (loudest := float(powers.sum(0).max())) < _SILENT:
            return np.zeros_like(frame[:, :1])
        self._levels.append(loudness(powers[:, self._used[0], None])[0])
        past.holding = len(self._levels) == _PAUSE and not fluctuates(np.array(self._levels))
        told = _conditions(theta, len(self._used))
        self._told = told if self._told is None else self._told + _TURNING * (told - self._told)
        alone = frame[:, self._used] if len(self._used) == 1 else None
        estimate = self._chain.learned_stage(*self._canceller(frame), self._told, alone, past)
        return self._no_louder(estimate.spectrum(self._stft, self._chain.tuning), loudest)

    def _no_louder(self, clean: np.ndarray, loudest: float) -> np.ndarray:
        """A frame may have the energy of the input's, and what recent ones left unused."""
        allowed, energy = _CREDIT * self._credit + loudest, float(power(clean).sum())
        self._credit = max(0.0, allowed - energy)
        return clean * (allowed / energy) ** 0.5 if energy > allowed else clean
