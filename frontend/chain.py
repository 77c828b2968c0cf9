"""The default chain after the localiser: WPE, the refined beam, and the learned stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from frontend.dereverb.estimator import (
    COMPRESSION,
    Estimator,
    band_maps,
    chain_stft,
    context,
    pooled,
)
from frontend.dereverb.wpe import wpe
from frontend.signal.bands import power, triangles
from frontend.signal.compute import Tensor, cores, like, namespace, to_device, to_numpy
from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform, in_stretches, no_louder
from frontend.spatial.geometry import Array
from frontend.spatial.headings import Heading, headings
from frontend.spatial.interference import live_channels, relative_noise
from frontend.spatial.refine import refined_beam
from frontend.spatial.tracking import Track

ROUNDS = (0.5, 1.0)
"""Each round's share of WPE's taps. The first only has to find the speech's power."""

_DELAY = 2
_MOST_TAPS, _MOST_UNKNOWNS, _FRAMES_AN_UNKNOWN = 22, 64, 10
_LOADING = 1e-3
_VARIANCE_SPACING, _LEAST_VARIANCE = 500.0, 3e-4
_SOFTNESS = 0.7
"""Gains are raised to this. Recognisers mind lost speech more than reverberation that is left."""
_DRY = (0.13, 0.18)


@dataclass(frozen=True)
class Stretch:
    """`headings` cover its frames. `noise` is the `relative_noise` of noise that the user gave."""

    spectrum: Tensor
    stft: Stft
    headings: Sequence[Heading] = (Heading(slice(None)),)
    array: Array | None = None
    noise: np.ndarray | None = None

    def beam(self, spectrum: Tensor, variance: Tensor) -> Tensor:
        if spectrum.shape[1] == 1:
            return spectrum[:, 0]
        scene = self.array, self.stft.frequencies, self.noise
        parts = [
            refined_beam(spectrum[:, :, own.frames], variance[:, own.frames], own, *scene)
            for own in self.headings
        ]
        return namespace(spectrum).concatenate(parts, 1)


@cache
def _variance_bands(stft: Stft) -> np.ndarray:
    return triangles(stft.frequencies, np.arange(0, stft.sampling_rate / 2 + 1, _VARIANCE_SPACING))


def _variance(powers: Tensor, stft: Stft) -> Tensor:
    """Smooth over frequency and with a floor, or WPE would fit the chance dips of single bins."""
    bands = like(_variance_bands(stft), powers)
    coarse = bands.T @ powers
    return bands @ (coarse + (_LEAST_VARIANCE * coarse.mean(1)[:, None] + 1e-20))


def cancel(stretch: Stretch) -> tuple[Tensor, Tensor]:
    """The `(freq, frame)` beam after WPE, and the powers that the `Estimator` needs.

    Short stretches get fewer taps, since many would predict the speech itself.
    """
    spectrum, stft = stretch.spectrum, stretch.stft
    _, channels, frames = spectrum.shape
    unknowns = min(_MOST_UNKNOWNS, _MOST_TAPS * channels, frames / _FRAMES_AN_UNKNOWN)
    heard = before = power(spectrum).mean(1)
    for share in ROUNDS:
        variance, taps = _variance(heard, stft), round(share * unknowns / channels)
        early = wpe(spectrum, taps, _DELAY, 1, variance, _LOADING) if taps else spectrum
        beam = stretch.beam(early, variance)
        heard = power(beam)
    powers = [pooled(own, stft) for own in (heard, power(early).mean(1), before)]
    return beam, namespace(beam).stack(powers)


def _need(clean: Tensor, heard: Tensor) -> float:
    """0 if cleaning changes the band powers as little as those of dry speech, and up to 1."""
    after, before = (to_numpy(own) ** COMPRESSION for own in (clean, heard))
    return float(np.interp(np.linalg.norm(after - before) / np.linalg.norm(before), _DRY, (0, 1)))


@dataclass(frozen=True)
class Chain:
    parameters: Mapping[str, Tensor]
    device: str

    @staticmethod
    def of(parameters: Mapping[str, np.ndarray], device: str) -> Chain:
        moved = {name: to_device(values, device) for name, values in parameters.items()}
        return Chain(moved, device)

    def spectrum(self, stretch: Stretch, theta: float | None) -> Tensor:
        """`(freq, frame)`."""
        beam, powers = cancel(stretch)
        told = like(context(theta, stretch.spectrum.shape[1]), powers)
        gains = Estimator.of(self.parameters).gains(powers, told)
        clean = beam * (like(band_maps(stretch.stft)[1], gains) @ gains.T**_SOFTNESS)
        if stretch.spectrum.shape[1] > 1:
            return clean
        heard = stretch.spectrum[:, 0]
        return heard + _need(powers[0] * gains * gains, powers[2]) * (clean - heard)

    def __call__(
        self,
        samples: Waveform,
        sampling_rate: int,
        theta: float | None = None,
        array: Array | None = None,
        tracks: Sequence[Track] = (),
        azimuth: float | None = None,
        noise: np.ndarray | None = None,
    ) -> np.ndarray:
        """One channel, no louder than the input: the talker at `azimuth`, or of the first track."""
        stft = chain_stft(sampling_rate)

        def process(own: np.ndarray, first: int) -> np.ndarray:
            peak, length = max(own.max(), -own.min()), own.shape[1]
            if not peak:
                return np.zeros((1, length), np.float32)
            used = live_channels(own, any_copy=True)
            own = own[used] / peak
            stretch = Stretch(to_device(stft.spectrum(own), self.device), stft)
            if noise is not None:
                stretch = replace(stretch, noise=relative_noise(noise[used] / peak, own, stft))
            if array is not None and len(used) > 1:
                aims = headings(tracks, azimuth, array, stft, range(first, first + length))
                stretch = replace(stretch, headings=aims, array=array.subset(used))
            clean = stft.waveform(to_numpy(self.spectrum(stretch, theta))[:, None], length)
            return peak * no_louder(clean, own)

        with cores:
            return in_stretches(samples, sampling_rate, process)
