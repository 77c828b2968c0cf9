"""The default chain after the localiser: WPE, the refined beam, and the learned stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from frontend.dereverb.course import Course
from frontend.dereverb.estimator import (
    COMPRESSION,
    Estimator,
    band_maps,
    chain_stft,
    conditions,
    pooled,
)
from frontend.dereverb.tuning import Tuning
from frontend.dereverb.wpe import wpe
from frontend.signal.bands import power, triangles
from frontend.signal.compute import Tensor, cores, like, namespace, to_device, to_numpy
from frontend.signal.context import Context, Whole
from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform, in_stretches
from frontend.spatial.geometry import Array
from frontend.spatial.headings import Heading, headings
from frontend.spatial.interference import live_channels, relative_noise
from frontend.spatial.refine import refined_beam
from frontend.spatial.tracking import Track

ROUNDS = (0.5, 1.0)
"""Each round's share of WPE's taps. The first only has to find the speech's power."""

DELAY = 2
_MOST_TAPS, _MOST_UNKNOWNS, _FRAMES_AN_UNKNOWN = 22, 64, 10
_LOADING = 1e-3
_VARIANCE_SPACING, _LEAST_VARIANCE = 500.0, 3e-4
_SOFTNESS = 0.7
"""Gains are raised to this. Recognisers mind lost speech more than reverberation that is left."""
_DRY = (0.13, 0.18)


@dataclass(frozen=True)
class Scene:
    """What is known of a recording. The talker is at `azimuth`, or else on the first track."""

    sampling_rate: int
    course: Course
    array: Array | None = None
    tracks: Sequence[Track] = ()
    azimuth: float | None = None
    noise: np.ndarray | None = None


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


def speech_variance(powers: Tensor, stft: Stft, context: Context) -> Tensor:
    """Smooth over frequency and with a floor, or WPE would fit the chance dips of single bins."""
    bands = like(_variance_bands(stft), powers)
    coarse = bands.T @ powers
    usual = context.mean("variance", coarse.T[:, None])[:, 0].T
    return bands @ (coarse + (_LEAST_VARIANCE * usual + 1e-20))


def cues(heard: Tensor, early: Tensor, before: Tensor, stft: Stft) -> Tensor:
    """What the `Estimator` hears: the beam's power, and the mean power after and before WPE."""
    powers = heard, power(early).mean(1), before
    return namespace(heard).stack([pooled(own, stft) for own in powers])


def cancel(stretch: Stretch) -> tuple[Tensor, Tensor]:
    """The `(freq, frame)` beam after WPE, and its `cues`.

    Short stretches get fewer taps, since many would predict the speech itself.
    """
    spectrum, stft = stretch.spectrum, stretch.stft
    _, channels, frames = spectrum.shape
    unknowns = min(_MOST_UNKNOWNS, _MOST_TAPS * channels, frames / _FRAMES_AN_UNKNOWN)
    heard = before = power(spectrum).mean(1)
    for share in ROUNDS:
        variance, taps = speech_variance(heard, stft, Whole()), round(share * unknowns / channels)
        early = wpe(spectrum, taps, DELAY, 1, variance, _LOADING) if taps else spectrum
        beam = stretch.beam(early, variance)
        heard = power(beam)
    return beam, cues(heard, early, before, stft)


def _need(clean: Tensor, heard: Tensor, context: Context) -> np.ndarray:
    """0 if cleaning changes the band powers as little as those of dry speech, and up to 1."""
    after, before = (to_numpy(own) ** COMPRESSION for own in (clean, heard))
    sums = np.stack([np.square(after - before).sum(1), np.square(before).sum(1)], 1)
    change, size = context.mean("need", sums[:, None])[:, 0].T
    return np.interp(np.sqrt(change / (size + 1e-30)), _DRY, (0, 1)).astype(np.float32)


@dataclass(frozen=True)
class Estimate:
    """`(freq, frame)` spectra: the `beam`, and what it is mixed with where `need` is below 1."""

    beam: Tensor
    gains: Tensor
    heard: Tensor
    need: Tensor

    def spectrum(self, stft: Stft, tuning: Tuning) -> Tensor:
        spread = like(band_maps(stft)[1], self.gains)
        clean = self.beam * (spread @ (self.gains ** (_SOFTNESS * tuning.exponents)).T)
        if self.heard is not None:
            clean = self.heard + like(self.need, spread) * (clean - self.heard)
        return clean * (spread @ tuning.levels)[:, None]


@dataclass(frozen=True)
class Chain:
    parameters: Mapping[str, Tensor]
    tuning: Tuning
    device: str

    @staticmethod
    def of(
        parameters: Mapping[str, np.ndarray], tuning: Mapping[str, np.ndarray], device: str
    ) -> Chain:
        weights, logs = (
            {name: to_device(values, device) for name, values in own.items()}
            for own in (parameters, tuning)
        )
        return Chain(weights, Tuning.of(logs), device)

    def learned_stage(
        self, beam: Tensor, powers: Tensor, told: np.ndarray, alone: Tensor, context: Context
    ) -> Estimate:
        """On what `cancel` gave. `alone` is the input if that is one channel, or else None."""
        gains = Estimator.of(self.parameters).gains(powers, like(told, powers), context)
        need = None if alone is None else _need(powers[0] * gains * gains, powers[2], context)
        return Estimate(beam, gains, alone, need)

    def estimate(self, samples: np.ndarray, first: int, scene: Scene) -> Estimate:
        """For `samples` from the recording's `first` on, on a scale at which they peak at 1."""
        stft, peak = chain_stft(scene.sampling_rate), max(samples.max(), -samples.min())
        used = live_channels(samples, any_copy=True)
        own, span = samples[used] / peak, range(first, first + samples.shape[1])
        stretch = Stretch(to_device(stft.spectrum(own), self.device), stft)
        if scene.noise is not None:
            stretch = replace(stretch, noise=relative_noise(scene.noise[used] / peak, own, stft))
        if scene.array is not None and len(used) > 1:
            aims = headings(scene.tracks, scene.azimuth, scene.array, stft, span)
            stretch = replace(stretch, headings=aims, array=scene.array.subset(used))
        times = first / scene.sampling_rate + stft.centres(0, stretch.spectrum.shape[2])
        told = scene.course.follow(partial(conditions, channels=len(used)), times)
        alone = stretch.spectrum[:, 0] if len(used) == 1 else None
        return self.learned_stage(*cancel(stretch), told, alone, Whole())

    def __call__(self, samples: Waveform, scene: Scene) -> np.ndarray:
        """One channel, no louder than the input."""
        stft = chain_stft(scene.sampling_rate)

        def process(own: np.ndarray, first: int) -> np.ndarray:
            spectrum = self.estimate(own, first, scene).spectrum(stft, self.tuning)
            return stft.waveform(to_numpy(spectrum)[:, None], own.shape[1])

        with cores:
            return in_stretches(samples, scene.sampling_rate, process)
