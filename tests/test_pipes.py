"""Pipes, Kaldi's tables and features. tests/kaldi holds them against Kaldi itself."""

import io
import pickle
import struct
import subprocess
import sys

import kaldiio
import numpy as np
import pytest
import soundfile
from scenes import RATE

from frontend import Frontend
from frontend.interop.kaldi import write_table


@pytest.fixture
def speech(tmp_path, distant, monkeypatch):
    """Two utterances in wav.scp, in the working directory."""
    monkeypatch.chdir(tmp_path)
    for k in range(2):
        soundfile.write(f"{k}.wav", distant[k], RATE, "PCM_16")
    write_table(tmp_path / "wav.scp", {"a": "0.wav", "b": "cat 1.wav |"})
    return {key: soundfile.read(f"{k}.wav", dtype="float32")[0] for k, key in enumerate("ab")}


@pytest.mark.parametrize("declared", [None, 0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_pipe_gives_16_bit_wav_and_imports_little(tmp_path, distant, declared):
    """Programs that write to a pipe cannot know the length, and declare these instead."""
    soundfile.write(stream := io.BytesIO(), distant[:2].T, RATE, "PCM_24", format="WAV")
    given = bytearray(stream.getvalue())
    if declared is not None:
        given[4:8] = given[40:44] = struct.pack("<I", declared)
    script = (
        "import sys; from frontend.cli.main import main; status = main(sys.argv[1:]); "
        "heavy = {'lhotse', 'torch', 'joblib', 'dask', 'frontend.asr'} & sys.modules.keys(); "
        "sys.exit(status or heavy or 0)"
    )
    command = [sys.executable, "-c", script, "enhance", "-", "-", "--theta", "90"]
    result = subprocess.run(command, input=given, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert soundfile.info(io.BytesIO(result.stdout)).subtype == "PCM_16"
    expected = Frontend().enhance(distant[:2], RATE, 90)[0]
    np.testing.assert_allclose(soundfile.read(io.BytesIO(result.stdout))[0], expected, atol=1e-4)


def test_tables_of_every_kind_give_the_same_audio(cli, speech, tmp_path):
    write_table(tmp_path / "thetas", {"b": 180})
    write_table(tmp_path / "places", {"a": "x/a.wav", "b": "| cat > b.wav"})
    options = "--theta", "thetas"
    assert cli("enhance", "scp:wav.scp", "ark,scp:out.ark,out.scp", *options)[0] == 0
    assert cli("enhance", "scp:cat wav.scp |", "folder", *options, "--nj", 2)[0] == 0
    assert cli("enhance", ".", "scp:places", *options)[0] == 0
    assert cli("enhance", "ark:out.ark", "ark:| cat > again.ark", "--method", "none")[0] == 0
    assert cli("enhance", "scp:out.scp", "ark:offsets.ark", "--method", "none")[0] == 0
    stored = kaldiio.load_scp("out.scp")
    for key, theta, place in (("a", None, "x/a.wav"), ("b", 180, "b.wav")):
        expected = Frontend().enhance(speech[key], RATE, theta)
        np.testing.assert_allclose(stored[key][1] / 32768, expected, atol=1e-4)
        for path in (place, f"folder/wav/{key}.wav"):
            np.testing.assert_array_equal(soundfile.read(path, dtype="int16")[0], stored[key][1])
    archives = {(tmp_path / f"{name}.ark").read_bytes() for name in ("out", "again", "offsets")}
    assert len(archives) == 1
    assert (tmp_path / "folder/utt2theta").read_text() == "b 180\n"
    assert (tmp_path / "folder/utt2dur").read_text() == "a 3.0\nb 3.0\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_table_goes_on_past_a_bad_entry(cli, speech, tmp_path, jobs):
    entries = {"a": "absent.wav", "b": "1.wav", "c": "echo no disk >&2; exit 3 |", "d": "0.wav:9"}
    write_table(tmp_path / "wav.scp", entries)
    status, _, report = cli("enhance", "scp:wav.scp", "ark:out.ark", "--nj", jobs)
    assert status == 2 and "left out: a, c, d" in report and "exit status 3 no disk" in report
    assert [key for key, _ in kaldiio.load_ark("out.ark")] == ["b"]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("scp:wav.scp", "ark:0.wav", "0.wav: exists already"),
        ("scp:wav.scp", "ark,scp:new.ark,wav.scp", "wav.scp: exists already"),
        ("scp:wav.scp", "ark,scp:new.ark", "expected ark:NAME"),
        ("scp:wav.scp", "ark,scp:-,new.scp", "a file of its own"),
        ("scp:wav.scp", "ark:| echo full >&2; exit 1", "exit status 1 full"),
        ("scp:wav.scp", "-", "OUT must be a folder or a wspecifier"),
        ("0.wav", "ark:new.ark", "IN must then be an rspecifier"),
        ("scp:absent", "ark:new.ark", "absent"),
        ("ark:false |", "ark:new.ark", "exit status 1"),
        ("ark:true |", "ark:new.ark", "the archive is empty"),
        ("ark:wav.scp", "ark:new.ark", "expected WAV audio"),
        ("ark:short.ark", "ark:new.ark", "truncated"),
        ("ark:pickle.ark", "ark:new.ark", "expected WAV audio"),
    ],
)
def test_a_mistake_leaves_no_output(cli, speech, tmp_path, source, target, message):
    (tmp_path / "short.ark").write_bytes(b"a " + (tmp_path / "0.wav").read_bytes()[:999])
    (tmp_path / "pickle.ark").write_bytes(b"a PKL" + pickle.dumps(1))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, report = cli("enhance", source, target)
    assert status == 2 and message in report and report.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_damaged_archive_stops_several_jobs_too(cli, speech, tmp_path):
    wave = (tmp_path / "0.wav").read_bytes()
    (tmp_path / "in.ark").write_bytes(b"".join(b"%d %s" % (k, wave) for k in range(9))[:-9])
    status, _, report = cli("enhance", "ark:in.ark", "ark:out.ark", "--nj", 2, "--method", "none")
    assert status == 2 and "8: the archive is truncated" in report
    assert not (tmp_path / "out.ark").exists()


def test_features_are_never_overwritten_or_taken_from_one_of_several_channels(
    cli, speech, tmp_path, distant
):
    soundfile.write("1.wav", distant[:2].T, RATE)
    status, _, report = cli("features", ".")
    assert status == 2 and "b: it has 2 channels" in report
    assert kaldiio.load_scp("feats.scp")["a"].shape == (300, 40)
    assert kaldiio.load_scp("cmvn.scp")["a"][0, -1] == 300
    status, _, report = cli("features", ".")
    assert status == 2 and "feats.scp: exists already" in report
