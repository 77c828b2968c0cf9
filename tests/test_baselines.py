"""Rows C and D."""

import numpy as np
import pytest
from scenes import RATE, babble, decibels, hall, mismatch
from scipy import linalg, signal

from frontend import Frontend
from frontend.dereverb.extrema import Wavelets, cluster_extrema, extrema
from frontend.dereverb.orientation import BASELINES
from frontend.dereverb.prediction import Predictor, levinson
from frontend.dereverb.residual_weighting import fine_weights, gross_weights
from frontend.spatial.beamform import Beam, steer
from frontend.spatial.geometry import PRESETS

PULSES = (np.arange(RATE) % 130 == 0).astype(float)
NOISE = np.random.default_rng(0).standard_normal((8, RATE))


def test_levinson_equals_scipys_and_synthesis_undoes_analysis():
    speech = babble(0, 9001)[0]
    lags = signal.correlate(speech, speech)[len(speech) - 1 :][:11].astype(float)
    expected = -linalg.solve_toeplitz(lags[:-1], lags[1:])
    np.testing.assert_allclose(levinson(lags[None])[0][0, 1:], expected, atol=1e-4)
    predictor = Predictor(speech[None], RATE)
    assert decibels(predictor.speech(predictor.residual(speech)) - speech, speech) < -100


def test_weights_favour_pulses_over_a_gaussian_residual():
    voiced = PULSES + 0.05 * NOISE[0]
    assert gross_weights(voiced, 160).mean() > 0.95 and gross_weights(NOISE[0], 160).mean() < 0.6
    fine = fine_weights(signal.lfilter([1], [1, -0.9], 0.02 * NOISE[0]) + PULSES, 160, RATE)
    assert fine[::130].mean() > fine[65::130].mean() + 0.2


def test_a_signal_is_rebuilt_from_its_extrema():
    wavelets = Wavelets(RATE, 5)
    rows = wavelets(speech := babble(0, RATE)[0])
    known = extrema(rows)
    known[-1] = True
    assert known[:-1].mean() < 0.25
    assert decibels(wavelets.rebuilt(rows, known) - speech, speech) < -15


def test_clustering_keeps_what_the_channels_share_and_drops_the_rest():
    shared, apart = np.tile(PULSES, (8, 1)), NOISE
    assert abs(decibels(cluster_extrema(shared, RATE), PULSES)) < 3
    assert decibels(cluster_extrema(apart, RATE), apart.mean(0)) < -10


@pytest.mark.parametrize("method", BASELINES)
def test_real_speech_comes_nearer_to_dry_than_in_the_beam(voices, method):
    rng, scores = np.random.default_rng(0), []
    for k, dry in enumerate(voices):
        heard = hall(k, (0,)).render(dry, 30, rng)[0]
        outputs = (Frontend("reverb", method=own).enhance(heard, RATE) for own in (method, "none"))
        scores.append([mismatch(own, dry) for own in outputs])
    ours, beam = np.mean(scores, 0)
    assert ours < beam


@pytest.mark.parametrize("method", BASELINES)
@pytest.mark.parametrize(
    ("channels", "length", "rate"),
    [(8, 1, RATE), (8, 100, RATE), (1, 9000, 8000), (2, 20000, 44100)],
)
def test_any_length_rate_and_level(distant, method, channels, length, rate):
    samples, enhance = distant[:channels, -length:], Frontend(method=method).enhance
    clean = enhance(samples, rate)
    assert clean.shape == (1, length) and clean.dtype == np.float32
    assert np.linalg.norm(clean) <= 1.001 * np.linalg.norm(samples, axis=1).max()
    np.testing.assert_allclose(enhance(32768 * samples, rate) / 32768, clean, atol=1e-5)


def test_the_aligned_channels_of_a_long_recording_sum_to_its_beam(distant):
    samples = np.tile(distant, 4)
    beams = [steer(distant, RATE, PRESETS["reverb"], azimuth) for azimuth in (0, 90, 180, 270)]
    beam = Beam(np.vstack([own.weights for own in beams]), [0, 2, 6.4, 11], beams[0].stft, 0)
    part = slice(4 * RATE, 10 * RATE)
    ours, expected = beam.aligned(samples[:, part], 4.0).mean(0), beam(samples)[0, part]
    assert decibels((ours - expected)[RATE // 4 : -RATE // 4], expected) < -60
