"""Signals and rooms with known properties."""

from functools import cache

import numpy as np
from scipy import signal

from frontend.dereverb.envelope import EARLY_LAGS
from frontend.signal.bands import MEL_EDGES, mel, triangles
from frontend.simulation.directivity import SPEECH
from frontend.simulation.room import Room
from frontend.simulation.scene import build_scene
from frontend.spatial.geometry import PRESETS

RATE = 16000


def babble(seed, length):
    """Bursts of coloured noise at the pace of syllables, over a faint floor."""
    rng = np.random.default_rng(seed)
    levels = rng.uniform(0.3, 1, length // 800 + 1) * (np.arange(length // 800 + 1) % 2 == 0)
    level = np.repeat(levels, rng.integers(1200, 3600, len(levels)))[:length] + 0.003
    noise = signal.lfilter([1], [1, -0.7], rng.standard_normal(length))
    return (0.05 * level * noise)[None].astype(np.float32)


@cache
def hall(seed, thetas, array="reverb", rt60=0.94):
    room, rng = Room(np.array([8.0, 6.5, 3.1]), rt60), np.random.default_rng(seed)
    return build_scene(room, PRESETS[array], 2.0, SPEECH, thetas, rng)


def plane_wave(source, positions, azimuth):
    toward = np.array([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth)), 0])
    leads = positions @ toward / 343
    frequencies = np.fft.rfftfreq(source.shape[1], 1 / RATE)
    spectra = np.fft.rfft(source) * np.exp(2j * np.pi * np.outer(leads, frequencies))
    return np.fft.irfft(spectra, source.shape[1]).astype(np.float32)


def decibels(samples, reference):
    return 10 * np.log10(
        np.sum(np.square(samples, dtype=float)) / np.sum(np.square(reference, dtype=float)) + 1e-30
    )


def late_share(envelope):
    return envelope[..., EARLY_LAGS:].sum(-1)


def mismatch(samples, dry):
    """The share of the dry speech's band envelopes that the first channel's do not explain."""
    bands = triangles(mel(np.fft.rfftfreq(512, 1 / RATE)), MEL_EDGES[1:-1]).T
    ours, true = (
        (bands @ np.abs(signal.stft(own[0], nperseg=512, noverlap=384)[2]) ** 2) ** 0.2
        for own in (samples, dry)
    )
    return np.mean([1 - np.corrcoef(a, b)[0, 1] ** 2 for a, b in zip(ours, true, strict=True)])
