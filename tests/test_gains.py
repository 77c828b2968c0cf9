"""Gains that are planted in turned speech must be found again."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import RATE

from frontend.dereverb.envelope import anechoic
from frontend.dereverb.gain_table import BACK_OFF, KNOTS, template
from frontend.signal.bands import BANDS, bands_to_bins
from frontend.signal.stft import Stft
from frontend.training.example import Example
from frontend.training.gains import fit_equalizer, fit_gain_table

STFT = Stft(RATE)
BY_BAND = np.linspace(0.1, 1.0, BANDS)
LEVELS = np.array([0.4, 1.0, 0.6, 1.4, 0.8])


def spoken(take, seed, seconds=3):
    """Noise whose level is set by its state. A take has its states, and a seed their timing."""
    rng, frames = np.random.default_rng(seed), 100 * seconds
    order = np.cumsum(np.random.default_rng(take).integers(1, 5, frames // 20)) % 5
    ends = 20 * np.arange(1, len(order)) + rng.integers(-4, 5, len(order) - 1)
    states = order[np.searchsorted(ends, np.arange(frames))]
    samples = np.repeat(LEVELS[states], STFT.hop) * rng.standard_normal(frames * STFT.hop)
    return Example(samples[None].astype(np.float32), [], states, anechoic(), take)


def weakened(example, by_time=(0, 0)):
    def step(spectrum, state):
        loss = (bands_to_bins(STFT) @ BY_BAND)[:, None, None] + np.linspace(
            *by_time, spectrum.shape[2]
        )
        return spectrum * np.exp(-loss), state

    return replace(example, samples=STFT.process(example.samples, step, None))


def test_gains_by_template_band_and_frame_are_recovered_across_different_timing():
    frontal = [spoken(take, take, 3 if take < 60 else 5) for take in range(90)]
    turned = [weakened(spoken(take, 1000 + take), (-0.3, 0.3)) for take in range(60)]
    turned += [weakened(spoken(take, 1000 + take, 5)) for take in range(60, 90)]
    table = fit_gain_table(frontal, turned)
    sloped = BY_BAND[:, None] + np.linspace(-0.3, 0.3, KNOTS)
    np.testing.assert_allclose(table[template(3)], sloped, atol=0.1)
    np.testing.assert_allclose(table[template(5)], np.tile(BY_BAND[:, None], KNOTS), atol=0.1)
    np.testing.assert_allclose(table[template(20)], table[BACK_OFF])
    np.testing.assert_allclose(table[BACK_OFF, :, 0], BY_BAND, atol=0.07)


@pytest.mark.parametrize("first_take", [0, 500], ids=["paired", "unpaired"])
def test_band_gains_are_recovered_with_or_without_the_same_sentences(first_take):
    frontal = [spoken(take, take) for take in range(20)]
    turned = [weakened(spoken(first_take + k, 1000 + k)) for k in range(20)]
    np.testing.assert_allclose(fit_gain_table(frontal, turned)[BACK_OFF, :, 0], BY_BAND, atol=0.06)
    np.testing.assert_allclose(fit_equalizer(frontal, turned), BY_BAND, atol=0.06)


def test_frontal_speech_needs_no_gain():
    frontal = [spoken(take, take) for take in range(3)]
    np.testing.assert_allclose(fit_gain_table(frontal, frontal), 0, atol=1e-9)
