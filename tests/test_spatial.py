import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, babble, decibels, hall, plane_wave

from frontend.arrays import load_array
from frontend.errors import FrontendError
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


def test_a_dead_channel_is_left_out():
    speech = plane_wave(SOURCE, PRESETS["reverb"].positions, 100)
    speech[3] = 0
    assert decibels(steer(speech, RATE, PRESETS["reverb"])(speech) - SOURCE, SOURCE) < -25


def test_an_array_file_as_people_type_it(tmp_path):
    path = tmp_path / "array.txt"
    path.write_bytes(
        "\ufeff# x y z\r\n０.０５\t0 0\r\n\r\n\u22120.05,\u30000, 0  # left\r\n".encode()
    )
    np.testing.assert_array_equal(load_array(path).positions, [[0.05, 0, 0], [-0.05, 0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("32 0 0\n-32 0 0", "millimetres"),
        ("0 0 0\n0,05 0 0", "array.txt:2"),
        ("0,05 0", "array.txt:1"),
        ("", "x y z"),
        ("nan 0 0", "finite"),
    ],
)
def test_a_bad_array_file_is_explained(tmp_path, text, message):
    (tmp_path / "array.txt").write_text(text)
    with pytest.raises(FrontendError, match=message):
        load_array(tmp_path / "array.txt")
