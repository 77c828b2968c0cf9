"""Live audio: `Stream` and `asr-frontend stream`."""

import io
import os
import select
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RATE, babble, decibels, hall, mismatch, plane_wave
from scipy import signal

from frontend import Frontend, FrontendError, Stream, ThetaTrack
from frontend.dereverb.adaptive_wpe import AdaptiveWpe
from frontend.dereverb.estimator import FINE_BANDS, Estimator, conditions
from frontend.interop.pcm import follow_pipe
from frontend.model import load_model
from frontend.signal.context import Past
from frontend.spatial.follower import Follower
from frontend.spatial.geometry import PRESETS, turn

COMMAND = Path(sys.executable).with_name("asr-frontend")


def run(samples, *arguments, cuts=(), **options):
    stream = Stream(*arguments, channels=len(samples), **options)
    return np.concatenate([*map(stream.process, np.split(samples, cuts, 1)), stream.flush()])


@pytest.fixture(scope="module")
def four(distant):
    """Past the first estimate of theta, and ten blocks of the localiser."""
    samples = distant[::2, :36000]
    return samples, run(samples, PRESETS["reverb"].subset(np.arange(0, 8, 2)))


@settings(max_examples=4)
@given(st.lists(st.integers(0, 36000), min_size=3, max_size=200))
def test_the_output_does_not_depend_on_the_blocks(four, cuts):
    array = PRESETS["reverb"].subset(np.arange(0, 8, 2))
    np.testing.assert_array_equal(run(four[0], array, cuts=sorted(cuts)), four[1])


@given(st.integers(0, 3000), st.sampled_from([1, 2, 8]), st.sampled_from([8000, 16000, 44100]))
def test_short_audio_keeps_its_length_and_gets_no_louder(distant, length, channels, rate):
    samples = distant[:channels, 4000 : 4000 + length]
    output = run(samples, None, rate)
    assert output.shape == (length,) and output.dtype == np.float32
    assert np.sum(output**2) <= 1.1 * np.sum(samples**2, axis=1).max() + 1e-12


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_no_sample_waits_longer_than_the_stated_delay(rate):
    stream, sent, received = Stream(sampling_rate=rate), 0, 0
    for block in np.split(babble(0, rate // 5)[0], range(7, rate // 5, 7)):
        sent, received = sent + len(block), received + len(stream.process(block))
        assert (sent - received) / rate <= stream.delay <= 0.064


def test_the_output_is_in_time_with_the_input():
    dry = babble(0, RATE)
    lags = signal.correlation_lags(RATE, RATE)
    assert lags[signal.correlate(run(dry), dry[0]).argmax()] == 0


def test_the_network_frame_by_frame_is_the_one_that_was_trained():
    parameters, told = load_model().networks["live"], conditions(40, 2)
    powers = np.random.default_rng(0).random((3, 60, FINE_BANDS), np.float32) ** 6
    trained = Estimator.of({name: torch.tensor(own) for name, own in parameters.items()})
    whole = trained.gains(torch.tensor(powers), torch.tensor(told), Past())
    network, past = Estimator.of(parameters), Past()
    frames = [network.gains(powers[:, k : k + 1], told, past) for k in range(60)]
    np.testing.assert_allclose(np.concatenate(frames), whole, atol=2e-3)


def test_adaptive_wpe_finds_a_known_echo():
    rng = np.random.default_rng(0)
    levels = np.repeat(rng.random(400) ** 4 + 1e-3, 4)[:, None, None]
    dry = (levels * (rng.standard_normal((1600, 8, 4)).view(complex))).astype(np.complex64)
    wet = signal.lfilter([1], [1, 0, 0, -0.8j], dry, axis=0).astype(np.complex64)
    wpe, early = AdaptiveWpe(8, 2, 2), []
    for frame, level in zip(wet, levels, strict=True):
        early.append(wpe(frame))
        wpe.learn(np.full(8, level.item() ** 2 + 0.01, np.float32))
    left, before = (abs(own[800:] - dry[800:]) for own in (np.array(early), wet))
    assert decibels(left, before) < -15


def test_it_comes_nearer_to_real_dry_speech_as_it_goes(voices):
    dry = np.hstack(voices[:2])
    samples = hall(1, (60,)).render(dry, 25, np.random.default_rng(0))[0]
    output, late = run(samples, "reverb")[None], slice(5 * RATE, None)
    assert mismatch(output, dry) < 0.5 * mismatch(samples, dry)
    cold = run(samples[:, late], "reverb")[None]
    assert mismatch(output[:, late], dry[:, late]) < mismatch(cold, dry[:, late])


def test_dry_speech_passes_nearly_untouched(voices):
    assert decibels(run(voices[0]) - voices[0][0], voices[0]) < -15


@pytest.mark.parametrize("scale", [32768, 0.001])
def test_level_does_not_matter(distant, scale):
    expected = run(distant[:2, :RATE])
    assert decibels(run(distant[:2, :RATE] * scale) / scale - expected, expected) < -50


@pytest.mark.parametrize("fault", ["dead", "copied"])
def test_a_faulty_first_channel_does_no_harm(distant, fault):
    good, dry = distant[[2, 4, 6]], babble(0, 3 * RATE)
    output = run(np.vstack([good[:1] * (fault == "copied"), good]))[None]
    expected = run(good)[None]
    assert mismatch(output, dry) < 1.15 * mismatch(expected, dry)
    assert abs(decibels(output, expected)) < 3


def test_pauses_change_neither_the_memory_nor_the_level(distant):
    speech, stream = distant[:2, : 125 * 256], Stream(channels=2)
    noise = 0.01 * np.random.default_rng(0).standard_normal((2, 4 * RATE))
    for _ in range(2):
        before = stream.process(speech)
    tracemalloc.start()
    try:
        stream.process(np.zeros((2, 5 * RATE)))
        size = tracemalloc.get_traced_memory()[0]
        assert not stream.process(np.zeros((2, 10 * RATE))).any()
        assert tracemalloc.get_traced_memory()[0] - size < 100_000
    finally:
        tracemalloc.stop()
    assert decibels(stream.process(noise)[2 * RATE :], noise[0, 2 * RATE :]) < -3
    assert abs(decibels(stream.process(speech), before)) < 1.5


@pytest.mark.parametrize("name", ["reverb", None])
def test_the_beam_goes_over_to_a_new_and_quieter_talker(voices, name):
    array, stream = PRESETS["reverb"], Stream(name, channels=8)
    for dry, azimuth in zip(voices, (358, 130), strict=False):
        samples = plane_wave(dry[:, : 3 * RATE], array.centred, azimuth)
        samples += 0.03 * dry.std() * np.random.default_rng(0).standard_normal(samples.shape)
        output = stream.process(samples)
        assert name is None or abs(turn(stream.azimuth, azimuth)) < 5
        assert abs(decibels(output[-RATE:], samples[0, -RATE - 512 : -512])) < 3


def test_a_stray_echo_or_a_second_voice_does_not_take_the_beam():
    follow = Follower(PRESETS["reverb"])
    for heard in [[10]] * 5 + [[200], [10]] + [[100, 10]] * 10:
        azimuths, moved = follow(heard)
        assert not moved
    assert azimuths == [10, 100]
    assert [follow([100])[1] for _ in range(8)].count(True) == 1


def test_theta_takes_effect_from_when_it_is_set(distant):
    samples, half = distant[:1, :RATE], 32 * 256
    steady, stream = run(samples, theta=0), Stream(theta=0)
    first = stream.process(samples[:, :half])
    stream.theta = 180
    rest = np.concatenate([stream.process(samples[:, half:]), stream.flush()])
    np.testing.assert_array_equal(first, steady[: len(first)])
    assert -60 < decibels(rest - steady[len(first) :], rest) < -10
    edge = (half - 200) / RATE
    tracked = run(samples, theta=ThetaTrack([0, edge, edge, 1], [0, 0, 180, 180]))
    np.testing.assert_allclose(tracked, np.concatenate([first, rest]), atol=1e-6)


def test_without_theta_it_is_estimated_as_offline(distant):
    stream = Stream(channels=8)
    stream.process(distant[:, : 2 * RATE])
    assert stream.orientation == Frontend().orient(distant[:, : 2 * RATE], RATE)


def test_a_bad_block_is_refused_and_changes_nothing(distant):
    samples, stream = distant[:2, :8000], Stream(channels=2)
    first = stream.process(samples[:, :3000])
    for block, message in (
        (samples[:, :9].T, "9 channels"),
        (samples * np.nan, "NaN"),
        (samples * 1e20, "beyond"),
    ):
        with pytest.raises(FrontendError, match=message):
            stream.process(block)
    output = np.concatenate([first, stream.process(samples[:, 3000:]), stream.flush()])
    np.testing.assert_array_equal(output, run(samples))
    with pytest.raises(FrontendError, match="flushed"):
        stream.process(samples)


def pcm(samples):
    return np.round(samples.T).astype("<i2").tobytes()


@pytest.fixture
def pipe(monkeypatch, capsysbinary, caplog):
    from frontend.cli.main import main

    def through(data, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        status = main(["stream", *options])
        out, err = capsysbinary.readouterr()
        return status, np.frombuffer(out, "<i2"), err.decode() + caplog.text

    return through


def test_the_command_takes_a_devices_own_channels(pipe, distant):
    samples = np.round(distant[:6, :9000] * 32767)
    status, output, _ = pipe(pcm(samples), "--array", "respeaker-usb", "--channels", "6")
    assert status == 0
    np.testing.assert_array_equal(output, run(samples[1:5], "respeaker-usb").round())


def test_output_that_would_clip_is_turned_down(pipe, distant):
    samples = np.round(distant[:2, :RATE] * 3e6).clip(-32768, 32767)
    _, output, report = pipe(pcm(samples), "--channels", "2")
    assert abs(run(samples)).max() > 32767 and "turned down" in report
    assert (output * run(samples) >= 0).all() and np.mean(abs(output.astype(int)) >= 32767) < 0.005


def test_the_command_explains_bad_input(pipe):
    soundfile.write(wave := io.BytesIO(), np.zeros(99), RATE, format="WAV")
    for data, options, length, message in (
        (wave.getvalue(), [], 0, "-t raw"),
        (bytes(4002), ["--channels", "2"], 1000, "--channels"),
        (b"", ["--array", "reverb", "--channels", "3"], 0, "3 channels, but the array has 8"),
        (bytes(12), ["--array", "respeaker-usb"], 1, "give --channels 6"),
        (b"", ["--rate", "16"], 0, "16 Hz"),
        (b"", ["--theta", "left"], 0, "--theta"),
    ):
        status, output, report = pipe(data, *options)
        assert (status, len(output)) == (2, length) and message in report


def test_the_command_answers_while_its_input_is_open(distant):
    ends = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([COMMAND, "stream"], **ends) as process:
        process.stdin.write(pcm(distant[:1, :1024] * 32767))
        assert select.select([process.stdout], [], [], 60)[0]
        early = process.stdout.read(4096)
        assert len(early + process.communicate()[0]) == 2048 and process.returncode == 0


def test_a_named_pipe_sets_theta_writer_after_writer(tmp_path):
    os.mkfifo(path := tmp_path / "theta")
    follow_pipe(path, stream := Stream())
    for text, expected in (("330\r\n", -30), ("left\n45\n", 45), ("nan\n", None)):
        path.write_text(text)
        deadline = time.monotonic() + 30
        while stream.theta != expected and time.monotonic() < deadline:
            time.sleep(0.01)
        assert stream.theta == expected
