"""Audio that breaks other tools, through each command that takes a folder of it, and live."""

import json

import numpy as np
import pytest
import soundfile
from scenes import RATE, babble, decibels, plane_wave
from scipy import signal

from frontend import FrontendError, Stream, adapt
from frontend.interop.audio import read_audio
from frontend.interop.kaldi import read_values, write_table
from frontend.spatial.geometry import PRESETS, MicrophoneArray, turn
from frontend.training import tuning

BAD = ["cut.flac", "empty.wav", "nan.wav", "three.wav"]
ODD = "遠い $(touch x); <b>.WAV"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, distant):
    root, samples = tmp_path_factory.mktemp("hard") / "in", distant[:, : 3 * RATE // 2]
    files = {
        "plain.wav": (samples, RATE, "FLOAT"),
        ODD: (samples, RATE, "PCM_24"),
        "loud.wav": (samples * 32768, RATE, "FLOAT"),
        "quiet.wav": (samples / 1000, RATE, "FLOAT"),
        "dead.wav": (samples * (np.arange(8) > 0)[:, None], RATE, "FLOAT"),
        "copied.wav": (samples[[0, 0, *range(2, 8)]], RATE, "FLOAT"),
        "half-second.wav": (samples[:, : RATE // 2], RATE, "PCM_16"),
        "blip.wav": (samples[:, 4000:4100], RATE, "PCM_16"),
        "zeros.wav": (0 * samples, RATE, "PCM_16"),
        "8k.flac": (signal.resample_poly(samples, 1, 2, axis=1), 8000, "PCM_16"),
        "44k.wav": (signal.resample_poly(samples, 441, 160, axis=1), 44100, "PCM_16"),
        "cut.flac": (samples, RATE, "PCM_16"),
        "nan.wav": (samples * np.nan, RATE, "FLOAT"),
        "three.wav": (samples[:3], RATE, "PCM_16"),
    }
    root.mkdir()
    for name, (own, rate, subtype) in files.items():
        soundfile.write(root / name, own.T, rate, subtype)
    (root / "cut.flac").write_bytes((root / "cut.flac").read_bytes()[:20000])
    (root / "empty.wav").touch()
    return root


def goes_on_past_the_bad_files(status, report):
    return status == 2 and report.count(f"4 failed and were left out: {', '.join(BAD)}") == 1


@pytest.mark.parametrize("kind", ["folder", "Kaldi folder"])
def test_orient(cli, folder, tmp_path, kind):
    keys = {
        own.name: own.name.replace(" ", "_" if "Kaldi" in kind else " ") for own in folder.iterdir()
    }
    write_table(tmp_path / "data/wav.scp", {key: folder / name for name, key in keys.items()})
    source = folder if kind == "folder" else tmp_path / "data"
    status, lines, report = cli("orient", source, "--array", "reverb", "--output", tmp_path / "out")
    found = {own["id"]: own["theta"] for own in map(json.loads, lines.splitlines())}
    assert (
        goes_on_past_the_bad_files(status, report) and "3 channels, but the array has 8" in report
    )
    assert found.pop("zeros.wav") is found.pop("blip.wav") is None
    assert {found[keys[own]] for own in ("loud.wav", "quiet.wav", ODD)} == {found["plain.wav"]}
    assert len(found) == 9 and all(0 <= own <= 180 for own in found.values())
    if kind == "folder":
        options = "--theta", tmp_path / "out", "--method", "none"
        status, _, report = cli("enhance", folder / ODD, tmp_path / "clean.wav", *options)
        assert status == 0 and "no theta" not in report
    else:
        assert read_values(tmp_path / "out/utt2theta").keys() == found.keys()


def test_adapt(cli, folder, tmp_path, monkeypatch):
    """The silent files hold no speech, and what is left is just enough."""
    monkeypatch.setattr(tuning, "_STEPS", 6)
    monkeypatch.setattr(adapt, "likelihood_of", lambda *_: lambda wave: wave.std().log())
    monkeypatch.setattr(adapt, "_errors", lambda _, __, wave: round(-1e3 * np.log(wave.std())))
    write_table(tmp_path / "text", {own.name: "words" for own in folder.iterdir()})
    options = "--array", "reverb", "--text", tmp_path / "text"
    status, _, report = cli("adapt", folder, tmp_path / "model", *options)
    assert goes_on_past_the_bad_files(status, report)
    assert "9 utterances, of which a first pass transcribed 0" in report and "new param" in report
    assert np.isfinite(Stream(model=tmp_path / "model").process(np.ones(RATE))).all()


def test_features(cli, folder, tmp_path):
    for name in ("plain.wav", "zeros.wav", "blip.wav", "nan.wav"):
        soundfile.write(tmp_path / name, soundfile.read(folder / name)[0][:, 0], RATE, "FLOAT")
    files = [*tmp_path.iterdir(), folder / "empty.wav", folder / "three.wav"]
    write_table(tmp_path / "wav.scp", {own.stem: own for own in files})
    status, _, report = cli("features", tmp_path)
    assert status == 2 and "left out: blip, empty, nan, three" in report
    assert read_values(tmp_path / "utt2num_frames") == {"plain": "150", "zeros": "150"}


def test_a_stream(folder):
    outputs = {}
    for path in (own for own in folder.iterdir() if own.name not in BAD):
        samples, rate = read_audio(path)
        stream = Stream("reverb", rate)
        outputs[path.stem] = clean = np.concatenate([stream.process(samples), stream.flush()])
        assert len(clean) == samples.shape[1]
        assert np.linalg.norm(clean) <= 1.01 * np.linalg.norm(samples, axis=1).max()
    for name, scale in (("loud", 32768), ("quiet", 0.001)):
        assert decibels(outputs[name] / scale - outputs["plain"], outputs["plain"]) < -40
    with pytest.raises(FrontendError, match="3 channels, and the stream 8"):
        Stream("reverb").process(read_audio(folder / "three.wav")[0])


@pytest.mark.parametrize(
    ("name", "order", "azimuth", "expected"),
    [("tamago", [3, 0, 7, 1, 6, 2, 5, 4], 359, 359), ("kinect", [0, 1, 2, 3], 300, 60)],
)
def test_a_stream_with_shuffled_channels_or_on_a_line(name, order, azimuth, expected):
    stream = Stream(array := MicrophoneArray(PRESETS[name].positions[order]))
    samples = plane_wave(babble(0, 2 * RATE), array.positions, azimuth)
    stream.process(samples + 1e-4 * np.random.default_rng(0).standard_normal(samples.shape))
    assert abs(turn(stream.azimuth, expected)) < 5
