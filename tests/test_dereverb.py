import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, babble, decibels, hall, late_share
from scipy import signal

from frontend.dereverb.course import Course
from frontend.dereverb.envelope import (
    EARLY_LAGS,
    LAGS,
    anechoic,
    normalized,
    response_envelope,
)
from frontend.dereverb.gain_table import BACK_OFF, KNOTS, frame_gains, template
from frontend.dereverb.orientation import angle_shares
from frontend.dereverb.rtf_filter import corrected_envelope, reflection_taps
from frontend.dereverb.subtraction import FLOOR, Subtraction
from frontend.model import load_model
from frontend.signal.bands import BANDS, bands_to_bins
from frontend.signal.stft import Stft

STFT = Stft(RATE)
ENVELOPE = normalized(anechoic() + np.outer(np.linspace(0.1, 0.02, BANDS), 0.87 ** np.arange(LAGS)))


def test_the_envelope_of_one_echo():
    response = np.zeros((1, RATE), np.float32)
    response[0, [700, 700 + 1600]] = 1, 0.5
    envelope = response_envelope(response, RATE)
    np.testing.assert_allclose(late_share(envelope), 0.25 / 1.25, atol=0.01)
    assert (envelope[:, EARLY_LAGS:].argmax(1) + EARLY_LAGS == 10).all()


@given(st.lists(st.integers(1, 149), max_size=4))
def test_subtraction_in_any_blocks_equals_the_plain_equation(edges):
    rng = np.random.default_rng(0)
    spectrum = next(STFT.blocks(babble(0, 150 * STFT.hop)))[:, :, :150]
    weights, gains = rng.uniform(0, 4, BANDS), rng.uniform(1, 2, (BANDS, 150))
    spread, power = bands_to_bins(STFT), np.abs(spectrum[:, 0].astype(complex)) ** 2
    expected = np.zeros_like(power)
    for j in range(150):
        late = sum(
            spread @ (weights * ENVELOPE[:, k]) * power[:, j - k]
            for k in range(EARLY_LAGS, min(j + 1, LAGS))
        )
        raised = (spread @ gains[:, j]) ** 2 * power[:, j]
        expected[:, j] = np.maximum(raised - (spread @ gains.mean(1)) ** 2 * late, FLOOR * raised)
    stage = Subtraction(STFT, ENVELOPE, weights, gains)
    state, blocks = stage.initial_state(), []
    for block in np.split(spectrum, sorted(edges), axis=2):
        output, state = stage.step(block, state)
        blocks.append(output)
    np.testing.assert_allclose(np.abs(np.concatenate(blocks, 2)[:, 0]) ** 2, expected, rtol=1e-3)


def test_subtraction_keeps_an_onset_and_suppresses_the_tail():
    response = hall(0, (0,), "mono").responses[0]
    burst = signal.fftconvolve(np.random.default_rng(0).standard_normal((1, 480)), response).astype(
        np.float32
    )
    output = Subtraction(
        STFT, response_envelope(response, RATE), np.full(BANDS, 4), np.ones((BANDS, 1))
    )(burst)
    assert decibels(output[:, :600], burst[:, :600]) > -1
    assert decibels(output[:, 2400:], burst[:, 2400:]) < -5


@given(st.floats(-1, 1.5))
def test_the_filter_turns_the_corrected_response_back_into_the_frontal_one(strength):
    corrected = corrected_envelope(ENVELOPE, np.full(BANDS, strength))
    taps = anechoic() - strength * reflection_taps(ENVELOPE)
    if corrected.min() > 0:
        np.testing.assert_allclose(
            normalized(signal.fftconvolve(corrected, taps, axes=1)[:, :LAGS]), ENVELOPE, atol=1e-6
        )
    assert (np.sign(strength) * (late_share(corrected) - late_share(ENVELOPE)) > -1e-6).all()


def test_turning_away_adds_no_reverberation_to_a_room_without_any():
    np.testing.assert_allclose(
        corrected_envelope(anechoic(), np.full(BANDS, 9.0)), anechoic(), atol=1e-9
    )


@pytest.mark.parametrize(
    ("theta", "expected"),
    [
        (0, [0, 1, 0, 0]),
        (45, [0.75, 0, 0.25, 0]),
        (330, [1, 0, 0, 0]),
        (-90, [0, 0, 1, 0]),
        (-135, [0, 0, 0.5, 0.5]),
        (-180, [0, 0, 0, 1]),
    ],
)
def test_interpolation_goes_round_the_circle_and_mirrors_missing_angles(theta, expected):
    thetas = np.array([-30.0, 0, 90, 180])
    np.testing.assert_allclose(angle_shares(thetas, theta), expected)


def test_durations_outside_every_template_use_the_back_off():
    assert [template(d) for d in (0.2, 0.5, 3, 31.9, 32, 3600)] == [
        BACK_OFF,
        0,
        1,
        4,
        BACK_OFF,
        BACK_OFF,
    ]
    table = np.zeros((BACK_OFF + 1, BANDS, KNOTS))
    table[BACK_OFF] = np.log(2)
    np.testing.assert_allclose(frame_gains(table, 3600, 360000), np.full((BANDS, 1), 2))
    np.testing.assert_allclose(frame_gains(table, 3, 300), np.ones((BANDS, 300)), atol=1e-6)


@given(st.floats(-720, 720))
def test_nearby_angles_give_nearby_audio(theta):
    samples, model = babble(0, RATE) + 0.2 * babble(1, RATE), load_model().orientation
    first, second = (
        model.dereverberate(samples, STFT, "rtf-gain", Course.steady(t))
        for t in (theta, theta + 360.5)
    )
    assert decibels(first - second, first) < -30
