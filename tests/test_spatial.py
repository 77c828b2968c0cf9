import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, babble, decibels, hall, plane_wave

from frontend.spatial.beamform import steer
from frontend.spatial.geometry import PRESETS, MicrophoneArray

SOURCE = babble(0, RATE)


def error(found, true):
    return abs((found - true + 180) % 360 - 180)


@given(st.sampled_from(["nao", "pepper", "respeaker-usb", "tamago"]), st.integers(0, 359))
def test_a_plane_wave_is_located(name, azimuth):
    array = PRESETS[name]
    assert (
        error(steer(plane_wave(SOURCE, array.positions, azimuth), RATE, array).azimuth, azimuth)
        <= 2
    )


def test_a_talker_is_located_in_reverberation_however_the_channels_are_ordered(distant):
    order = np.random.default_rng(0).permutation(8)
    found = steer(distant, RATE, PRESETS["reverb"]).azimuth
    assert error(found, hall(0, (0,)).azimuth) <= 4
    assert (
        steer(distant[order], RATE, MicrophoneArray(PRESETS["reverb"].positions[order])).azimuth
        == found
    )


@pytest.mark.parametrize("azimuth", [60, 300])
def test_a_line_array_answers_in_one_half_plane(azimuth):
    array = PRESETS["kinect"]
    assert steer(plane_wave(SOURCE, array.positions, azimuth), RATE, array).azimuth == 60


@pytest.mark.parametrize("array", [PRESETS["reverb"], None])
def test_eight_microphones_gain_nine_decibels_on_sensor_noise(array):
    speech = plane_wave(SOURCE, PRESETS["reverb"].positions, 100)
    noise = 0.1 * speech.std() * np.random.default_rng(1).standard_normal(speech.shape, np.float32)
    beam = steer(speech + noise, RATE, array)
    assert decibels(beam(speech), SOURCE) == pytest.approx(0, abs=0.3)
    assert decibels(beam(noise), noise[0]) == pytest.approx(-9, abs=0.3)


@pytest.mark.parametrize("gain", [0, 1])
def test_a_dead_or_copied_channel_is_left_out(gain):
    speech = plane_wave(SOURCE, PRESETS["reverb"].positions, 100)
    speech[3] = gain * speech[0]
    assert decibels(steer(speech, RATE, PRESETS["reverb"])(speech) - SOURCE, SOURCE) < -25


def test_given_noise_is_cancelled():
    array, rng = PRESETS["respeaker-usb"], np.random.default_rng(0)
    speech = plane_wave(SOURCE, array.positions, 100)
    fan, alone = (
        plane_wave(2 * SOURCE.std() * rng.standard_normal((1, RATE)), array.positions, 220)
        for _ in range(2)
    )
    plain, told = (steer(speech + fan, RATE, array, 100, noise) for noise in (None, alone))
    assert decibels(told(fan), plain(fan)) < -8
    assert decibels(told(speech), SOURCE) == pytest.approx(0, abs=1)
