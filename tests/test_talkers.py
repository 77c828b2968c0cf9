"""Localisation, tracking and separation, on real speech that the localiser was not trained on."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, babble, decibels, plane_wave
from scipy import signal

from frontend import Frontend, FrontendError
from frontend.interop.audio import read_audio
from frontend.model import load_model
from frontend.simulation.meeting import build_meeting, speech_blocks
from frontend.simulation.room import Room
from frontend.spatial import localizer
from frontend.spatial.geometry import PRESETS, MicrophoneArray, turn
from frontend.spatial.network import Network
from frontend.spatial.separate import separate
from frontend.spatial.tracking import Track, link

RING = PRESETS["reverb"]


@pytest.fixture(scope="module")
def meeting():
    room, rng = Room(np.array([7.0, 6, 3]), 0.6), np.random.default_rng(0)
    return build_meeting(room, RING, [2, 2, 2], [0, 60, -30], 60, rng)


@pytest.fixture(scope="module")
def pair(meeting, voices):
    noise = 0.1 * meeting.background(5 * RATE, np.random.default_rng(0))
    return 0.03 * (meeting.voice(0, voices[0]) + meeting.voice(1, voices[1]) + noise)


def outdoors(dry, positions, azimuth):
    wave = plane_wave(dry, positions, azimuth)
    return wave + 0.02 * wave.std() * np.random.default_rng(0).standard_normal(wave.shape)


def first_azimuths(blocks):
    return np.array([block.azimuths[0] for block in blocks if block.tracks])


def places(blocks):
    """Each track's azimuths."""
    found = {}
    for block in blocks:
        for track, azimuth in zip(block.tracks, block.azimuths, strict=True):
            found.setdefault(track, []).append(azimuth)
    return found


@given(st.integers(3, 16), st.floats(0, 359.9), st.integers(0, 99))
def test_any_array_gives_a_continuous_azimuth(voices, count, azimuth, seed):
    angles = 2 * np.pi * np.arange(count) / count
    radii = np.random.default_rng(seed).uniform(0.03, 0.1, (count, 1))
    positions = radii * np.stack([np.cos(angles), np.sin(angles), np.zeros(count)], 1)
    samples = outdoors(voices[0][:, : 2 * RATE], positions, azimuth)
    found = first_azimuths(Frontend(MicrophoneArray(positions)).localize(samples, RATE))
    assert len(found) >= 5 and np.median(np.abs(turn(found, azimuth))) <= 2


@pytest.mark.parametrize("microphones", [[0, 1, 2, 3], [1, 3]])
def test_a_line_array_names_one_half_plane(voices, microphones):
    array = PRESETS["kinect"].subset(microphones)
    blocks = Frontend(array).localize(outdoors(voices[0], array.positions, 300), RATE)
    assert len(places(blocks)) == 1 and np.abs(first_azimuths(blocks) - 60).max() <= 5


@pytest.mark.parametrize("count", [1, 2, 3])
def test_each_talker_gets_one_track(meeting, voices, count):
    noise = 0.1 * meeting.background(5 * RATE, np.random.default_rng(0))
    samples = noise + sum(meeting.voice(seat, voices[seat]) for seat in range(count))
    found = sorted(
        np.median(own) for own in places(Frontend(RING).localize(samples, RATE)).values()
    )
    np.testing.assert_allclose(found, sorted(meeting.azimuths[:count]), atol=5)


def test_a_walking_talker_keeps_their_track_across_zero_and_the_beam_follows(voices):
    path = np.linspace(-50, 50, 25)
    pieces = zip(np.split(voices[0], 25, 1), path, strict=True)
    samples = np.hstack([outdoors(piece, RING.positions, azimuth) for piece, azimuth in pieces])
    chain = Frontend(RING, method="none")
    blocks = chain.localize(samples, RATE)
    errors = [turn(b.azimuths[0], true) for b, true in zip(blocks, path, strict=True) if b.tracks]
    assert list(places(blocks)) == [0] and np.median(np.abs(errors)) <= 3
    following, fixed = (chain.enhance(samples, RATE, azimuth=own) for own in (None, 0))
    assert decibels(following - voices[0], fixed - voices[0]) < -6


def test_level_order_rate_and_bad_channels_do_not_move_the_talkers(pair):
    def main_places(array, samples, rate=RATE):
        found = places(Frontend(array).localize(samples, rate)).values()
        return sorted(np.median(own) for own in found)

    expected, order = main_places(RING, pair), np.random.default_rng(0).permutation(8)
    for same in (
        main_places(RING, pair * 32768),
        main_places(RING, pair * 0.001),
        main_places(RING.subset(order), pair[order]),
    ):
        np.testing.assert_allclose(same, expected, atol=0.11)
    for near in (
        main_places(RING, signal.resample_poly(pair, 441, 160, axis=1), 44100),
        main_places(RING, signal.resample_poly(pair, 1, 2, axis=1), 8000),
        main_places(RING, pair * (np.arange(8) != 3)[:, None]),
        main_places(RING, pair[[0, 1, 2, 3, 4, 0, 6, 7]]),
    ):
        np.testing.assert_allclose(near, expected, atol=4)


def test_nobody_speaks_in_silence_or_steady_noise(meeting):
    noise = meeting.background(4 * RATE, np.random.default_rng(1))
    for samples in (noise, 0 * noise):
        assert not places(Frontend(RING).localize(samples, RATE))
        assert Frontend(RING).separate(samples, RATE) == {}


def test_without_tracking_a_block_hears_no_other(pair):
    whole = Frontend(RING).localize(pair, RATE, tracking=False)
    (alone,) = Frontend(RING).localize(pair[:, RATE : RATE + RATE // 5], RATE, tracking=False)
    assert alone.azimuths and alone.azimuths == pytest.approx(whole[5].azimuths, abs=0.11)


def test_a_long_recording_has_no_seams(pair, monkeypatch):
    network, samples = Network.of(load_model().networks["localizer"]), np.tile(pair, 2)
    whole = localizer.judge(network, samples, RATE, RING)
    monkeypatch.setattr(localizer, "_BLOCKS_AT_ONCE", 7)
    np.testing.assert_allclose(
        localizer.judge(network, samples, RATE, RING).here, whole.here, atol=1e-3
    )


def test_given_noise_is_discounted(meeting, voices):
    rng = np.random.default_rng(0)
    fan, alone = (
        plane_wave(4 * rng.standard_normal((1, 5 * RATE)), RING.positions, 20) for _ in "ab"
    )
    samples, active = meeting.voice(1, voices[1]) + fan, speech_blocks(voices[1])

    def hits(noise):
        blocks = Frontend(RING).localize(samples, RATE, tracking=False, noise=noise)
        return np.sum(np.abs(turn(first_azimuths(blocks), meeting.azimuths[1])) <= 10)

    assert hits(alone) >= 0.8 * active.sum() and hits(alone) > hits(None)


def test_the_layers_are_the_same_in_numpy_and_torch():
    parameters, rng = load_model().networks["localizer"], np.random.default_rng(0)

    def dense(name, x, _):
        weight, bias = (torch.tensor(parameters[f"{name}.{kind}"]) for kind in ("weight", "bias"))
        return torch.nn.functional.linear(x, weight, bias)

    def logits(network, maps, summaries, levels):
        return network.verdict(
            "context", network.in_context(network.alone(maps, summaries), levels)
        )[0]

    inputs = [rng.random(shape, np.float32) for shape in ((5, 72, 36), (5, 97), (5, 1))]
    expected = logits(Network(torch, dense), *map(torch.from_numpy, inputs))
    np.testing.assert_allclose(logits(Network.of(parameters), *inputs), expected, 1e-3, 1e-3)


def test_tracks_outlast_pauses_and_drop_strays():
    heard = link([[359, 90], [92, 1], [200], [], [], [3], [88, 5]])
    assert [list(own) for own in heard] == [[0, 1], [1, 0], [], [], [], [0], [1, 0]]


def test_separators_beat_delay_and_sum_on_two_plane_waves(voices):
    sources, azimuths = voices[:2], (30, 130)
    samples = sum(plane_wave(s, RING.positions, a) for s, a in zip(sources, azimuths, strict=True))
    tracks = [Track(0, np.ones(25, bool), np.full(25, azimuth)) for azimuth in azimuths]

    def error(method):
        outputs = separate(samples, RATE, RING, tracks, method)
        return decibels(outputs - np.vstack(sources), np.vstack(sources))

    assert max(error("ghdss"), error("mvdr")) < min(-15, error("delay-and-sum") - 6)


def test_ghdss_with_one_talker_is_delay_and_sum(distant):
    track = [Track(0, np.ones(15, bool), np.full(15, 70))]
    ours, plain = (separate(distant, RATE, RING, track, m) for m in ("ghdss", "delay-and-sum"))
    assert decibels(ours - plain, plain) < -30


def test_separated_talkers_resemble_themselves_alone(meeting, voices, pair):
    chain = Frontend(RING, method="none")
    outputs = list(chain.separate(pair, RATE).values())
    assert len(outputs) == 2
    for seat in (0, 1):
        own = 0.03 * meeting.voice(seat, voices[seat])
        alone, beam = (chain.enhance(x, RATE, azimuth=meeting.azimuths[seat]) for x in (own, pair))
        assert min(decibels(output - alone, beam - alone) for output in outputs) < -3


@given(st.integers(1, 9000), st.sampled_from(["mvdr", "ghdss", "delay-and-sum"]))
def test_short_audio_is_separated_finitely_and_no_louder(pair, length, method):
    samples = pair[:, RATE : RATE + length]
    assert Frontend(RING).localize(samples, RATE)[-1].end == length / RATE
    for output in Frontend(RING).separate(samples, RATE, method=method).values():
        assert output.shape == (length,) and np.sum(output**2) <= np.sum(samples**2, 1).max()


def test_the_commands(cli, pair, tmp_path):
    source = tmp_path / "会議 1.flac"
    soundfile.write(source, pair.T, RATE)
    status, output, _ = cli("localize", source, "--array", "reverb", "--plot", tmp_path / "a.png")
    lines = [json.loads(line) for line in output.splitlines()]
    assert status == 0 and (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert len(lines) == 25 and list(lines[3].items())[:2] == [("start", 0.6), ("end", 0.8)]
    assert {track for line in lines for track in line["tracks"]} == {0, 1}
    output = cli("localize", source, "--array", "reverb", "--sources", 1)[1]
    assert max(len(json.loads(line)["azimuths"]) for line in output.splitlines()) == 1

    command = ("separate", source, tmp_path / "out", "--array", "reverb")
    assert cli(*command)[0] == 0
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == ["会議 1-0.wav", "会議 1-1.wav"]
    assert read_audio(files[0])[0].shape == (1, 5 * RATE)
    status, _, report = cli(*command)
    assert status == 2 and "never overwritten" in report


def test_mistakes_are_explained(distant):
    for call, message in [
        (lambda: Frontend().localize(distant, RATE), "needs an array"),
        (lambda: Frontend("mono").separate(distant[:1], RATE), "two or more"),
        (lambda: Frontend("nao").localize(distant, RATE), "8 channels, but the array has 4"),
        (lambda: Frontend(RING).localize(distant, RATE, sources=0), "at least 1"),
        (lambda: Frontend(RING).separate(distant, RATE, method="ica"), "mvdr, ghdss"),
        (lambda: Frontend(RING).enhance(distant, RATE, noise=distant[:1]), "noise: it has 1"),
    ]:
        with pytest.raises(FrontendError, match=message):
            call()


def test_the_recipe_trains_a_localiser_into_a_model_folder(tmp_path):
    soundfile.write(tmp_path / "a.wav", babble(0, 8 * RATE).T, RATE)
    script = Path(__file__).resolve().parents[1] / "recipes/localizer/run.sh"
    options = ["--speech", "a.wav", "--exp", "exp", "--rooms", "1", "--steps", "2", "--nj", "1"]
    subprocess.run([script, *options], cwd=tmp_path, check=True)
    model, shipped = load_model(tmp_path / "exp/model"), load_model()
    assert {part for part, own in model.hashes.items() if own != shipped.hashes[part]} == {
        "localizer"
    }
    new, old = (own.networks["localizer"] for own in (model, shipped))
    assert new.keys() == old.keys() and not np.array_equal(new["image.weight"], old["image.weight"])
