"""Spectral subtraction of the late reverberation: equations 2, 4 and 15."""

from dataclasses import dataclass

import numpy as np
from numpy import fft

from frontend.dereverb.envelope import EARLY_LAGS, LAGS
from frontend.signal.bands import bands_to_bins, power
from frontend.signal.stft import Stft

FLOOR = 0.1
"""The paper's beta: the least share of a bin's power that is kept."""


@dataclass(frozen=True)
class State:
    """`past` is `(freq, LAGS - 1)` power; `frame` counts the frames done."""

    past: np.ndarray
    frame: int = 0


class Subtraction:
    """`|e|² = max(G² |r|² - delta mean(G)² late, beta G² |r|²)`.

    `late` is past power convolved with the late part of `envelope`, and `weights` is delta for each
    band. `gains` is G as `(band, frame)`; its last column holds for all frames past its end.
    """

    def __init__(
        self, stft: Stft, envelope: np.ndarray, weights: np.ndarray, gains: np.ndarray
    ) -> None:
        self._stft, self._spread = stft, bands_to_bins(stft)
        self._gains = gains.astype(np.float32)
        self._kernel = (weights[:, None] * envelope).astype(np.float32)
        self._kernel[:, :EARLY_LAGS] = 0
        self._mean_gain = self._spread @ self._gains.mean(1, keepdims=True)

    def initial_state(self) -> State:
        return State(np.zeros((len(self._spread), LAGS - 1), np.float32))

    def step(self, spectrum: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        observed, count = power(spectrum[:, 0]), spectrum.shape[2]
        history = np.concatenate([state.past, observed], axis=1)
        # In double precision, or the rounding error of a loud frame would swamp a quiet one.
        size = -(-history.shape[1] // 64) * 64
        response = self._spread @ fft.rfft(self._kernel.astype(float), size)
        late = fft.irfft(fft.rfft(history.astype(float), size) * response, size)
        late = late[:, LAGS - 1 : history.shape[1]].astype(np.float32)
        gains = self._spread @ self._gains.take(state.frame + np.arange(count), axis=1, mode="clip")
        with np.errstate(over="ignore"):
            share = np.maximum(late, 0) / (observed + np.finfo(np.float32).tiny)
            kept = np.maximum(gains**2 - self._mean_gain**2 * share, FLOOR * gains**2)
        return spectrum * np.sqrt(kept)[:, None], State(history[:, count:], state.frame + count)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return self._stft.process(samples, self.step, self.initial_state())
