"""Kaldi's log mel filterbank, on numpy arrays or, differentiably, on torch tensors.

torchaudio has one too, but importing torch takes longer than an hour of these features does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.signal.bands import LOWEST_FREQUENCY, MEL_BINS, mel, power, triangles
from frontend.signal.compute import Tensor, like, namespace, windows
from frontend.signal.stft import SINGLE

PCM_SCALE = 32768
"""Kaldi computes on 16-bit sample values."""

OPTIONS = {"num_mel_bins": MEL_BINS, "dither": 0.0, "snip_edges": False}
"""What makes Kaldi give the default features. Unsnipped, the frames are those Lhotse expects."""

WINDOWS: dict[str, Callable[[int], np.ndarray]] = {
    "povey": lambda size: np.hanning(size) ** 0.85,
    "hamming": np.hamming,
    "hanning": np.hanning,
    "rectangular": np.ones,
    "blackman": np.blackman,
}
_LEAST = float(np.finfo(np.float32).eps)
_FRAMES_AT_ONCE = 128


@dataclass(frozen=True)
class Filterbank:
    """The options have Kaldi's names and units."""

    sample_frequency: float = SAMPLING_RATE
    num_mel_bins: int = MEL_BINS
    low_freq: float = LOWEST_FREQUENCY
    high_freq: float = 0.0
    use_energy: bool = False
    raw_energy: bool = True
    energy_floor: float = 0.0
    snip_edges: bool = False
    frame_length: float = 25.0
    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    round_to_power_of_two: bool = True
    window_type: str = "povey"

    @property
    def size(self) -> int:
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def padded_size(self) -> int:
        return 1 << (self.size - 1).bit_length() if self.round_to_power_of_two else self.size

    def frames(self, wave: Tensor) -> Tensor:
        """Unless they are snipped, the edges are mirrored."""
        hop, length = int(self.sample_frequency * FRAME_SHIFT), len(wave)
        if not self.snip_edges:
            first = hop // 2 - self.size // 2
            end = first + ((length + hop // 2) // hop - 1) * hop + self.size
            before, after = (
                np.minimum(own % (2 * length), -(own + 1) % (2 * length))
                for own in (np.arange(first, 0), np.arange(length, end))
            )
            wave = namespace(wave).concatenate(
                [wave[before], wave[max(first, 0) : end], wave[after]]
            )
        return windows(wave, self.size)[::hop] if len(wave) >= self.size else wave[:0]

    def features(self, frames: Tensor) -> Tensor:
        xp, (window, weights) = namespace(frames), _tables(self)
        raw = frames - frames.mean(1)[:, None] if self.remove_dc_offset else frames
        # numpy's FFT takes twice as long if it has to pad the frames itself.
        padded = xp.zeros((len(raw), self.padded_size), dtype=raw.dtype, device=raw.device)
        shaped = padded[:, : self.size]
        shaped[:, 1:] = raw[:, 1:] - self.preemphasis_coefficient * raw[:, :-1]
        shaped[:, 0] = (1 - self.preemphasis_coefficient) * raw[:, 0]
        shaped *= like(window, raw)
        energies = power(xp.fft.rfft(padded, norm=SINGLE)) @ like(weights, raw)
        if self.use_energy:
            measured = PCM_SCALE * raw if self.raw_energy else shaped / self.padded_size
            energy = (measured**2).sum(1)
            energies = xp.concatenate([energy.clip(self.energy_floor)[:, None], energies], 1)
        return xp.log(energies.clip(_LEAST, np.inf))


@lru_cache
def _tables(bank: Filterbank) -> tuple[np.ndarray, np.ndarray]:
    """The window, with the scales of 16 bits and of `SINGLE`, and the `(freq, mel bin)` weights."""
    high = bank.high_freq if bank.high_freq > 0 else bank.sample_frequency / 2 + bank.high_freq
    edges = np.linspace(mel(bank.low_freq), mel(high), bank.num_mel_bins + 2)
    places = mel(np.fft.rfftfreq(bank.padded_size, 1 / bank.sample_frequency))
    window = PCM_SCALE * bank.padded_size * WINDOWS[bank.window_type](bank.size)
    return window.astype(np.float32), triangles(places, edges)[:, 1:-1].copy()


def fbank(samples: Tensor, **options: Any) -> Tensor:
    """`(frame, 40)` features of a 16 kHz mono waveform, but for a `Filterbank`'s `options`."""
    bank, xp = Filterbank(**options), namespace(samples)
    if not samples.shape[1] or not len(frames := bank.frames(samples[0])):
        return like(np.zeros((0, bank.num_mel_bins + bank.use_energy)), samples)
    starts = range(0, len(frames), _FRAMES_AT_ONCE)
    return xp.concatenate([bank.features(frames[k : k + _FRAMES_AT_ONCE]) for k in starts])
