"""`Frontend.enhance` with the shipped model, and the model folder."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, decibels, hall
from scipy import signal

from frontend import Frontend, FrontendError
from frontend.model import SHIPPED, load_model, save_model


@given(st.integers(0, 9000), st.sampled_from([1, 2, 8]), st.sampled_from([8000, 16000, 44100]))
def test_short_audio_keeps_its_length_and_gets_no_louder(distant, length, channels, rate):
    samples = distant[:channels, 4000 : 4000 + length]
    output = Frontend().enhance(samples, rate)
    assert output.shape == (1, length) and output.dtype == np.float32
    assert np.sum(output**2) <= 1.01 * np.sum(samples**2, axis=1).max() + 1e-12


@pytest.mark.parametrize("scale", [32768, 0.001])
@pytest.mark.parametrize("array", ["reverb", None])
def test_level_does_not_matter(distant, scale, array):
    expected = Frontend(array).enhance(distant, RATE, 90)
    assert (
        decibels(Frontend(array).enhance(distant * scale, RATE, 90) / scale - expected, expected)
        < -60
    )


def test_silence_stays_silent(distant):
    assert not Frontend("reverb").enhance(np.zeros((8, RATE)), RATE, 180).any()
    output = Frontend().enhance(np.pad(distant[0], RATE), RATE, 180)
    assert (
        output.shape == (5 * RATE,) and not output[: RATE // 2].any() and np.isfinite(output).all()
    )


def test_a_higher_rate_gives_the_same_sound(distant):
    samples = signal.resample_poly(distant[:1], 3, 1, axis=1)
    high = signal.resample_poly(Frontend().enhance(samples, 48000, 90), 1, 3, axis=1)
    low = Frontend().enhance(signal.resample_poly(samples, 1, 3, axis=1), RATE, 90)
    assert decibels(high - low, low) < -20


def test_a_device_with_extra_channels(distant):
    frontend = Frontend("respeaker-usb")
    np.testing.assert_array_equal(
        frontend.enhance(distant[:6], RATE), frontend.enhance(distant[1:5], RATE)
    )
    with pytest.raises(FrontendError, match="8 channels, but the array has 4 .*6"):
        frontend.enhance(distant, RATE)


def test_a_given_azimuth_steers_the_beam(distant):
    frontend, azimuth = Frontend("reverb", method="none"), hall(0, (0,)).azimuth
    toward, away = (frontend.enhance(distant, RATE, azimuth=azimuth + turn) for turn in (0, 180))
    assert decibels(toward, away) > 1


def test_the_true_response_may_be_at_every_microphone(distant):
    frontend, response = Frontend("reverb", method="true-response"), hall(0, (0,)).responses[0]
    beam = Frontend("reverb", method="none").enhance(distant, RATE)
    assert -10 < decibels(frontend.enhance(distant, RATE, 0, response=response), beam) < -1
    with pytest.raises(FrontendError, match="room response"):
        frontend.enhance(distant, RATE)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.zeros((16000, 2)), RATE, r"\(channel, sample\)"),
        (np.array([0, np.nan]), RATE, "NaN"),
        (np.zeros(9), 16, "sampling rate"),
        (np.zeros(9, np.uint8), RATE, "signed"),
        (np.broadcast_to(np.float32(0), (8, 2**29)), RATE, "split it"),
    ],
)
def test_bad_audio_is_explained(samples, rate, message):
    with pytest.raises(FrontendError, match=message):
        Frontend().enhance(samples, rate)


def test_a_saved_model_is_the_same_model(tmp_path):
    save_model(tmp_path, load_model().orientation, [], {})
    assert load_model(tmp_path).hash("rtf-gain") == load_model().hash("rtf-gain")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("parameters.safetensors", lambda data: data[:-1] + b"x", "damaged"),
        ("parameters.safetensors", lambda data: b"", "damaged"),
        ("estimator.safetensors", lambda data: data[:-1] + b"x", "damaged"),
        ("model.json", lambda data: data[:40], "damaged"),
        ("model.json", lambda data: b"[]", "damaged"),
        ("model.json", lambda data: json.dumps({"format": 2}).encode(), "newer"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, name, damage, message):
    path = shutil.copytree(SHIPPED, tmp_path / "model") / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FrontendError, match=message):
        Frontend(model=path.parent)


def test_enhancing_a_file_imports_nothing_heavy(tmp_path, distant):
    soundfile.write(tmp_path / "a.wav", distant.T, RATE)
    script = "import sys, frontend.cli.main as m; m.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "enhance", "a.wav", "b.wav", "--array", "reverb"]
    modules = subprocess.check_output(command, text=True, cwd=tmp_path).split()
    assert (tmp_path / "b.wav").exists()
    assert not {"torch", "lhotse", "scipy", "frontend.asr", "frontend.simulation"} & set(modules)
