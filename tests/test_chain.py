"""The default chain, on real speech in simulated rooms."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from lhotse import CutSet
from scenes import RATE, babble, decibels, hall, mismatch, plane_wave
from scipy import signal
from threadpoolctl import ThreadpoolController, threadpool_limits

import frontend
from frontend import Frontend, FrontendError, chain
from frontend.corpora.common import utterance_cut
from frontend.interop import audio, utterances
from frontend.model import load_model, save_model
from frontend.signal import stored
from frontend.simulation.meeting import build_meeting, build_turn
from frontend.simulation.room import LEAD, Room
from frontend.spatial.geometry import PRESETS

RING = PRESETS["reverb"]
RECIPES = Path(__file__).resolve().parents[1] / "recipes"


def in_hall(dry, theta=90):
    return hall(1, (theta,)).render(dry, 20, np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def far(voices):
    return in_hall(voices[0])


def test_more_microphones_come_nearer_to_dry_speech_and_all_beat_the_papers_method(voices, far):
    errors = []
    for step in (8, 4, 2, 1):
        array, samples = RING.subset(np.arange(0, 8, step)), far[::step]
        errors.append(mismatch(Frontend(array).enhance(samples, RATE), voices[0]))
        paper = Frontend(array, method="rtf-gain").enhance(samples, RATE, 90)
        assert errors[-1] < 0.8 * mismatch(paper, voices[0])
    assert errors == sorted(errors, reverse=True) and errors[0] < 0.6 * mismatch(far, voices[0])


def test_without_an_array_all_channels_are_used(voices, far):
    blind, told = (mismatch(Frontend(a).enhance(far, RATE), voices[0]) for a in (None, RING))
    assert blind < 1.1 * told and blind < 0.7 * mismatch(
        Frontend().enhance(far[:1], RATE), voices[0]
    )


@pytest.mark.parametrize("channels", [2, 3, 8])
@pytest.mark.parametrize("gain", [0, 1], ids=["dead", "copied"])
def test_a_bad_channel_is_about_as_good_as_none(voices, far, channels, gain):
    samples = np.concatenate([gain * far[1:2], far[1:channels]])
    faulty = Frontend(RING.subset(np.arange(channels))).enhance(samples, RATE)
    rest = Frontend(RING.subset(np.arange(1, channels))).enhance(far[1:channels], RATE)
    assert mismatch(faulty, voices[0]) < 1.1 * mismatch(rest, voices[0])


def test_an_azimuth_picks_one_of_two_talkers(voices):
    room, rng = Room(np.array([7.0, 6, 3]), 0.6), np.random.default_rng(0)
    meeting = build_meeting(room, RING, [2, 2], [0, 30], 60, rng)
    samples = meeting.voice(0, voices[0]) + meeting.voice(1, voices[1])
    for seat in (0, 1):
        ours, beam = (
            Frontend(RING, method=method).enhance(samples, RATE, azimuth=meeting.azimuths[seat])
            for method in ("learned", "rtf-gain")
        )
        assert mismatch(ours, voices[seat]) < 0.8 * mismatch(beam, voices[seat])
        assert mismatch(ours, voices[seat]) < 0.5 * mismatch(ours, voices[1 - seat])


def test_an_azimuth_where_nobody_is_does_not_swing_to_the_talker(voices):
    samples = plane_wave(voices[0], RING.positions, 40)
    toward, away = (Frontend(RING).enhance(samples, RATE, azimuth=own) for own in (40, 220))
    assert decibels(toward, voices[0]) > -2 and decibels(away, toward) < -2


def test_the_talker_who_speaks_most_is_followed(voices):
    other = voices[1] * (np.arange(5 * RATE) < 2 * RATE) * 2 * voices[0].std() / voices[1].std()
    samples = plane_wave(voices[0], RING.positions, 40) + plane_wave(other, RING.positions, 150)
    clean = Frontend(RING).enhance(samples, RATE)
    assert mismatch(clean, voices[0]) < 0.3 * mismatch(samples, voices[0])


def test_a_walking_talker_is_kept(voices):
    pieces = zip(np.split(voices[0], 25, 1), np.linspace(-50, 50, 25), strict=True)
    samples = np.hstack([plane_wave(piece, RING.positions, azimuth) for piece, azimuth in pieces])
    samples += 0.03 * samples.std() * np.random.default_rng(0).standard_normal(samples.shape)
    clean = Frontend(RING).enhance(samples, RATE)
    assert mismatch(clean, voices[0]) < 0.06 and decibels(clean, voices[0]) > -3


def test_given_noise_helps_against_a_loud_fan(voices, far):
    rng = np.random.default_rng(0)
    fan, alone = (
        plane_wave(2 * far.std() * rng.standard_normal((1, 5 * RATE)), RING.positions, 20)
        for _ in "ab"
    )
    told, untold = (Frontend(RING).enhance(far + fan, RATE, noise=own) for own in (alone, None))
    assert mismatch(told, voices[0]) < 0.5 * mismatch(untold, voices[0])


def test_theta_is_used_and_its_sign_does_not_matter(far):
    told = {theta: Frontend().enhance(far[:1], RATE, theta) for theta in (None, 0, 120, -120)}
    np.testing.assert_array_equal(told[120], told[-120])
    assert all(decibels(told[120] - told[own], told[120]) > -50 for own in (None, 0))


@pytest.mark.parametrize("rate", [8000, 44100])
def test_other_rates_are_dereverberated_too(voices, far, rate):
    def resampled(samples, old, new):
        return signal.resample_poly(samples, new, old, axis=1)

    samples = resampled(far[::4], RATE, rate)
    clean = resampled(Frontend().enhance(samples, rate), rate, RATE)
    dry, wet = (resampled(resampled(x, RATE, rate), rate, RATE) for x in (voices[0], far[:1]))
    assert mismatch(clean, dry) < 0.5 * mismatch(wet, dry)


@pytest.mark.parametrize("array", ["reverb", None])
def test_half_a_second_of_eight_channels(far, array):
    samples = far[:, RATE : RATE + 8000]
    clean = Frontend(array).enhance(samples, RATE)
    assert clean.shape == (1, 8000) and -15 < decibels(clean, samples[:1]) < 1


def degenerate(kind, channels):
    time, gains = np.arange(2 * RATE) / RATE, np.linspace(0.5, 1, channels)[:, None]
    noise = np.random.default_rng(0).standard_normal((channels, len(time)))
    return {
        "tones": np.sin(2 * np.pi * 1000 * (time + 1e-4 * gains)),
        "offset": gains + 0 * time,
        "click": gains * (time == 1),
        "scaled copies": gains * babble(0, len(time)),
        "low-pass": signal.sosfilt(signal.butter(16, 0.05, output="sos"), noise)
        * np.hanning(len(time)),
        "fading to nothing": noise * 10 ** (-30 * time),
        "faint": 1e-30 * noise,
    }[kind].astype(np.float32)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("channels", [1, 2, 8, 32])
@pytest.mark.parametrize(
    "kind", ["tones", "offset", "click", "scaled copies", "low-pass", "fading to nothing", "faint"]
)
def test_degenerate_audio_comes_out_finite_and_no_louder(kind, channels):
    samples = degenerate(kind, channels)
    clean = Frontend(RING if channels == 8 else None).enhance(samples, RATE)
    assert (
        np.linalg.norm(clean.astype(float))
        <= 1.001 * np.linalg.norm(samples.astype(float), axis=1).max()
    )


@given(st.integers(2, 8), st.floats(0, 8000), st.floats(0, 1e-3), st.sampled_from([0.3, 1, 3]))
def test_any_pure_tone_comes_out_finite(channels, frequency, lag, seconds):
    time, gains = np.arange(seconds * RATE) / RATE, np.linspace(0.5, 1, channels)[:, None]
    samples = gains * np.cos(2 * np.pi * frequency * (time + lag * gains))
    assert np.isfinite(Frontend().enhance(samples, RATE)).all()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_tensors_give_what_numpy_does(distant, monkeypatch, device):
    samples = distant + plane_wave(babble(1, 3 * RATE), RING.positions, 200)
    expected = Frontend(RING).enhance(samples, RATE, 90, noise=distant[:, :RATE] / 30)
    if device == "cpu":
        monkeypatch.setattr(chain, "to_device", lambda values, _: torch.tensor(values))
    elif not torch.cuda.is_available():
        with pytest.raises(FrontendError, match="no GPU"):
            Frontend(device=device)
        return
    clean = Frontend(RING, device=device).enhance(samples, RATE, 90, noise=distant[:, :RATE] / 30)
    assert decibels(clean - expected, expected) < -40


def test_the_number_of_threads_changes_no_sample_and_is_left_as_it_was(distant):
    outputs = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            outputs.append(Frontend(RING).enhance(distant, RATE))
            libraries = ThreadpoolController().select(user_api="blas").info()
            assert {library["num_threads"] for library in libraries} == {threads}
    np.testing.assert_array_equal(*outputs)


def test_a_blas_that_loads_midway_is_limited_too_and_left_as_it_was():
    script = """
import numpy, threadpoolctl
from frontend.signal import compute, matrices
def threads(): return [own["num_threads"] for own in threadpoolctl.threadpool_info()]
before = threads()
with compute.cores:
    matrices.solve_positive(numpy.eye(64)[None], numpy.ones((1, 64, 1)))
    assert set(threads()) == {1}
assert set(threads()) == set(before)"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"OMP_NUM_THREADS": "2"}
    )


def test_stretches_join_exactly():
    samples = np.random.default_rng(0).standard_normal((1, 50 * 8000 + 7), np.float32)

    def process(own, first):
        stretch = samples[:, first : first + own.shape[1]]
        np.testing.assert_array_equal(own, stretch / abs(stretch).max())
        return own.copy()

    np.testing.assert_allclose(stored.in_stretches(samples, 8000, process), samples, atol=1e-6)


def test_a_long_recording_has_no_seams(voices):
    """The same five seconds, over and over: the round with a join in it is like the others."""
    dry = np.tile(voices[0], 5)
    clean = Frontend(RING.subset(np.arange(0, 8, 2))).enhance(in_hall(dry)[::2], RATE)
    before, joined = clean[:, 5 * RATE : 10 * RATE], clean[:, 10 * RATE : 15 * RATE]
    assert mismatch(joined, voices[0]) < 1.1 * mismatch(before, voices[0])
    near = np.s_[:, int(2.3 * RATE) : int(2.7 * RATE)]
    assert abs(decibels(joined[near], before[near])) < 1
    assert decibels((joined - before)[near], before[near]) < decibels(joined - before, before) + 3


@pytest.mark.parametrize("method", ["learned", "rtf-gain"])
def test_audio_left_in_its_file_gives_what_audio_in_memory_does(
    cli, tmp_path, distant, monkeypatch, method
):
    for module in (stored, audio, utterances):
        monkeypatch.setattr(module, "MOST_IN_MEMORY", 2 * 8 * RATE)
    soundfile.write(source := tmp_path / "in.wav", distant[:6].T, RATE, "FLOAT")
    assert isinstance(audio.open_audio(source)[0], stored.Stored)
    cli("enhance", source, tmp_path / "out.wav", "--array", "respeaker-usb", "--method", method)
    chosen = Frontend("respeaker-usb", method=method)
    expected = chosen.enhance(distant[:6], RATE)
    assert decibels(audio.read_audio(tmp_path / "out.wav")[0] - expected, expected) < -60
    cut = utterance_cut("a", source, "", "s").truncate(offset=0.1)
    options = {"array": "respeaker-usb", "method": method, "out_dir": tmp_path}
    clean = frontend.dereverberate(CutSet([cut]), **options)[0].load_audio()
    assert decibels(clean - chosen.enhance(distant[:6, 1600:], RATE), clean) < -60


def test_a_fault_late_in_a_long_file_names_it(cli, tmp_path, distant, monkeypatch):
    monkeypatch.setattr(audio, "MOST_IN_MEMORY", RATE)
    soundfile.write(tmp_path / "in.wav", np.vstack([distant.T, [np.nan] * 8]), RATE, "FLOAT")
    status, _, report = cli("enhance", tmp_path / "in.wav", tmp_path / "out.wav")
    assert status == 2 and "in.wav: the audio holds NaN" in report
    assert not (tmp_path / "out.wav").exists()


def test_an_hour_of_eight_channels_takes_under_one_and_a_half_gigabytes(tmp_path, distant):
    """Most of the hour is digital silence, which takes the same memory and little of the time."""
    soundfile.write(path := tmp_path / "in.wav", np.tile(distant.T, (12, 1)), RATE)
    with path.open("r+b") as file:  # A sparse file, with the new length in its header.
        file.truncate(44 + (size := 3600 * RATE * 8 * 2))
        for offset, length in ((4, size + 36), (40, size)):
            file.seek(offset)
            file.write(length.to_bytes(4, "little"))
    program = Path(sys.executable).with_name("asr-frontend")
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, program, "enhance", "in.wav", "out.wav"]
    assert int(subprocess.check_output(command, cwd=tmp_path)) * 1024 < 1.5e9
    assert soundfile.info(tmp_path / "out.wav").frames == 3600 * RATE


def test_a_model_folder_without_an_estimator_uses_the_shipped_one(tmp_path, distant):
    save_model(tmp_path, load_model().orientation, [], {})
    np.testing.assert_array_equal(
        Frontend(model=tmp_path).enhance(distant[0], RATE), Frontend().enhance(distant[0], RATE)
    )


def test_a_turning_mouth_is_eight_centimetres_from_the_neck():
    room, rng = Room(np.array([7.0, 6, 3]), 0), np.random.default_rng(0)
    responses = build_turn(room, PRESETS["mono"], 2, [0, 90, 180], rng).responses[:, 0]
    arrivals = signal.resample_poly(responses, 8, 1, axis=1).argmax(1) / 8 - LEAD
    np.testing.assert_allclose(arrivals / RATE * 343, [-0.08, 0, 0.08], atol=0.015)


def test_the_recipe_adapts_the_estimator_and_a_manifest_notices(tmp_path, distant):
    soundfile.write(tmp_path / "a.wav", babble(0, 8 * RATE).T, RATE)
    options = "--speech a.wav --exp exp --rooms 1 --steps 2 --batch 2 --nj 1 --adapt --rate 1e-4"
    environment = os.environ | {"PYTHON": sys.executable}
    command = [RECIPES / "estimator/run.sh", *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True, env=environment)
    folder = tmp_path / "exp/model"
    ours, shipped = (Frontend(model=own).enhance(distant[0], RATE) for own in (folder, None))
    assert -80 < decibels(ours - shipped, shipped) < -15
    transform = frontend.FaceDereverb(folder, model_hash=frontend.FaceDereverb().model_hash)
    with pytest.raises(FrontendError, match="not the model"):
        transform(distant[:1], RATE)
