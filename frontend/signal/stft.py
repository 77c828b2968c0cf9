"""A short-time Fourier transform that runs block by block, and its offline driver."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Final, TypeVar

import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view

from frontend.signal import FRAME_SHIFT
from frontend.signal.stored import Waveform

State = TypeVar("State")

FRAMES_PER_BLOCK = 1000
SINGLE: Final = "forward"
"""numpy's FFT stays in single precision only with this `norm`, so windows carry a factor of its
size. scipy's needs no such care, but takes longer to import than an utterance does to enhance."""


@dataclass(frozen=True)
class Stft:
    """Hann windows `overlap` hops long. Frame t ends at sample `(t + 1) * hop`.

    The hop is fixed in seconds, so that audio at any rate is processed without resampling.
    """

    sampling_rate: int
    overlap: int = 4
    shift: float = FRAME_SHIFT

    @property
    def hop(self) -> int:
        return round(self.sampling_rate * self.shift)

    @property
    def size(self) -> int:
        return self.hop * self.overlap

    @property
    def delay(self) -> int:
        """Samples by which `synthesize` lags behind `analyze`."""
        return self.size - self.hop

    @cached_property
    def frequencies(self) -> np.ndarray:
        return fft.rfftfreq(self.size, 1 / self.sampling_rate)

    @cached_property
    def _window(self) -> np.ndarray:
        return np.hanning(self.size + 1)[:-1].astype(np.float32)

    @cached_property
    def _dual_window(self) -> np.ndarray:
        power = (self._window**2).reshape(self.overlap, self.hop).sum(0)
        return self._window / np.tile(power, self.overlap)

    def initial_state(self, channels: int) -> np.ndarray:
        """Silence, for `analyze` and `synthesize` alike."""
        return np.zeros((channels, self.delay), np.float32)

    def analyze(self, block: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spectrum of the frames that `block` completes, and the samples to carry over."""
        samples = np.concatenate([state, block], axis=1, dtype=np.float32)
        if samples.shape[1] < self.size:
            return np.zeros((len(self.frequencies), len(samples), 0), np.complex64), samples
        frames = sliding_window_view(samples, self.size, axis=1)[:, :: self.hop]
        windowed = frames * (self.size * self._window)
        if len(samples) == 1:  # The same values, each laid out in memory as suits its later stages.
            spectrum = fft.rfft(windowed, norm=SINGLE).transpose(2, 0, 1)
        else:
            spectrum = np.empty((len(self.frequencies), *frames.shape[:2]), np.complex64)
            fft.rfft(windowed.transpose(2, 0, 1), axis=0, norm=SINGLE, out=spectrum)
        return spectrum, samples[:, frames.shape[1] * self.hop :]

    def synthesize(self, spectrum: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One hop of samples a frame, and the unfinished overlap to carry over."""
        _, channels, count = spectrum.shape
        frames = fft.irfft(spectrum.transpose(1, 2, 0), self.size) * self._dual_window
        hops = np.zeros((channels, count + self.overlap - 1, self.hop), np.float32)
        for k in range(self.overlap):
            hops[:, k : k + count] += frames[:, :, k * self.hop : (k + 1) * self.hop]
        samples = hops.reshape(channels, -1)
        samples[:, : self.delay] += state
        return samples[:, : count * self.hop], samples[:, count * self.hop :]

    def frame_count(self, length: int) -> int:
        """The number of frames in which any of `length` samples appears."""
        return -(-(length + self.delay) // self.hop)

    def centres(self, first: int, count: int) -> np.ndarray:
        """The times, in seconds, of the middles of `count` frames from the `first` on."""
        return (
            (np.arange(first, first + count) + 1 - self.overlap / 2) * self.hop / self.sampling_rate
        )

    def blocks(
        self, samples: Waveform, starts: Sequence[float] | None = None
    ) -> Iterator[np.ndarray]:
        """The whole spectrum of `samples`, a few seconds at a time or from each of `starts` on."""
        state, count = self.initial_state(len(samples)), self.frame_count(samples.shape[1])
        edges = list(range(0, count, FRAMES_PER_BLOCK))
        if starts is not None:
            edges = [round(start * self.sampling_rate / self.hop) for start in starts]
        for first, end in pairwise([*edges, count]):
            block = samples[:, first * self.hop : end * self.hop]
            padding = (end - first) * self.hop - block.shape[1]
            spectrum, state = self.analyze(np.pad(block, ((0, 0), (0, padding))), state)
            yield spectrum

    def spectrum(self, samples: np.ndarray) -> np.ndarray:
        """The whole spectrum at once, for a short waveform."""
        return np.ascontiguousarray(next(self.blocks(samples, [0])))

    def waveform(self, spectrum: np.ndarray, length: int) -> np.ndarray:
        """The inverse of `spectrum`."""
        return self.synthesize(spectrum, self.initial_state(1))[0][:, self.delay :][:, :length]

    def process(
        self,
        samples: Waveform,
        step: Callable[[np.ndarray, State], tuple[np.ndarray, State]],
        state: State,
        starts: Sequence[float] | None = None,
    ) -> np.ndarray:
        """Run a stage over a whole waveform. Length and timing are kept."""
        output, overlap, end = None, self.initial_state(1), 0
        for spectrum in self.blocks(samples, starts):
            spectrum, state = step(spectrum, state)
            piece, overlap = self.synthesize(spectrum, overlap)
            if output is None:
                size = self.frame_count(samples.shape[1]) * self.hop
                output = np.empty((len(piece), size), np.float32)
            output[:, end : (end := end + piece.shape[1])] = piece
        assert output is not None
        return output[:, self.delay : self.delay + samples.shape[1]]
