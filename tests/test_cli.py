import os
import subprocess
import sys
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from lhotse import CutSet
from scenes import RATE

import frontend
from frontend import Frontend
from frontend.corpora.common import utterance_cut
from frontend.interop.audio import write_audio
from frontend.interop.kaldi import write_table


@pytest.fixture
def wav(tmp_path, distant):
    soundfile.write(tmp_path / "遠い 声.wav", distant.T, RATE, "FLOAT")
    return tmp_path / "遠い 声.wav"


def read(path):
    return soundfile.read(path, dtype="float32", always_2d=True)[0].T


def test_the_installed_command_in_the_c_locale(wav, distant):
    command = [Path(sys.executable).with_name("asr-frontend"), "enhance", wav.name, "出力.wav"]
    subprocess.run(
        [*command, "--array", "reverb", "--theta", "-30"],
        check=True,
        cwd=wav.parent,
        env=os.environ | {"LC_ALL": "C"},
    )
    np.testing.assert_allclose(
        read(wav.parent / "出力.wav"), Frontend("reverb").enhance(distant, RATE, 330), atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [("a.WAV", "PCM_24", 48000), ("a.flac", "PCM_16", 8000), ("a.mp3", None, 44100)],
)
def test_the_output_has_the_inputs_format_rate_and_length(
    cli, tmp_path, distant, name, subtype, rate
):
    soundfile.write(tmp_path / name, distant[:2].T, rate, subtype)
    assert cli("enhance", tmp_path / name, tmp_path / "out" / name)[0] == 0
    before, after = soundfile.info(tmp_path / name), soundfile.info(tmp_path / "out" / name)
    assert (after.channels, after.samplerate, after.frames, after.subtype) == (
        1,
        rate,
        before.frames,
        before.subtype,
    )


def test_output_past_full_scale_is_turned_down_with_a_warning(cli, tmp_path, distant):
    soundfile.write(tmp_path / "loud.wav", 100 * distant[0], RATE, "FLOAT")
    status, _, report = cli("enhance", tmp_path / "loud.wav", tmp_path / "out.flac")
    expected = Frontend().enhance(distant[:1], RATE)
    assert status == 0 and "turned down" in report
    np.testing.assert_allclose(
        read(tmp_path / "out.flac"), expected / np.abs(expected).max(), atol=1e-3
    )


def test_a_folder_goes_on_past_bad_files(cli, tmp_path, distant):
    source = tmp_path / "in"
    (source / "deep").mkdir(parents=True)
    for name in ("a.wav", "deep/b.wav", "cut.wav", "cut.flac"):
        soundfile.write(source / name, distant[0], RATE)
    for name in ("cut.wav", "cut.flac"):
        (source / name).write_bytes((source / name).read_bytes()[:20000])
    soundfile.write(source / "nan.wav", [0, np.nan], RATE, "FLOAT")
    (source / "empty.wav").touch()
    (source / "._a.wav").write_text("a Mac's resource fork")
    (tmp_path / "thetas").write_text("b 180\n")
    status, _, report = cli("enhance", source, tmp_path / "out", "--theta", tmp_path / "thetas")
    assert (
        status == 2
        and "4 failed and were left out: cut.flac, cut.wav, empty.wav, nan.wav" in report
    )
    assert "1 of 2 have no theta" in report
    assert sorted(p.name for p in (tmp_path / "out").rglob("*.*")) == ["a.wav", "b.wav"]
    expected = Frontend().enhance(read(source / "a.wav"), RATE, 180)
    np.testing.assert_allclose(read(tmp_path / "out/deep/b.wav"), expected, atol=1e-4)


def test_a_theta_file_may_name_a_file_with_spaces(cli, wav, tmp_path, distant):
    (tmp_path / "thetas").write_text(f"{wav.name} 180\n", encoding="utf-8")
    assert cli("enhance", wav, tmp_path / "out.wav", "--theta", tmp_path / "thetas")[0] == 0
    np.testing.assert_array_equal(
        read(tmp_path / "out.wav"), Frontend().enhance(distant, RATE, 180)
    )


@pytest.mark.parametrize("kind", ["in", "data", "cuts.jsonl"])
def test_an_interrupted_batch_goes_on_only_with_the_same_inputs_and_options(
    cli, tmp_path, distant, monkeypatch, kind
):
    monkeypatch.chdir(tmp_path)
    for k in range(3):
        write_audio(f"in/{k}.wav", distant[k, None, :RATE], RATE)
    write_table(
        Path("data/wav.scp"),
        {f"u{k}": f"cat in/{k}.wav |" if kind == "data" else f"in/{k}.wav" for k in range(3)},
    )
    frontend.load_cuts("data").to_file("cuts.jsonl")
    whole, broken, stale = (f"{own}{Path(kind).suffix}" for own in ("whole", "broken", "stale"))
    enhance, calls = Frontend.enhance, []

    def dying(*arguments):
        calls.append(arguments)
        if len(calls) in (2, 4):
            raise KeyboardInterrupt
        return enhance(*arguments)

    monkeypatch.setattr(Frontend, "enhance", dying)
    assert cli("enhance", kind, broken)[0] == cli("enhance", kind, stale)[0] == 130
    assert "other inputs or options" in cli("enhance", kind, broken, "--theta", "90")[2]
    assert cli("enhance", kind, broken, "--nj", "1")[0] == 0 and len(calls) == 4 + 2
    assert cli("enhance", kind, whole)[0] == 0
    ours, theirs = (
        [read(path) for path in sorted(Path().glob(f"{own}*/**/*.wav"))]
        for own in ("broken", "whole")
    )
    np.testing.assert_array_equal(np.concatenate(ours), np.concatenate(theirs))
    assert kind == "in" or len(frontend.load_cuts(broken)) == 3
    assert "never overwritten" in cli("enhance", kind, broken)[2]
    write_audio("in/0.wav", distant[5, None], RATE)
    assert "other inputs or options" in cli("enhance", kind, stale)[2]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a.raw", "b.wav", "stream"),
        ("wav.scp", "b.wav", "scp: in front"),
        ("a.wav", "b.raw", "must end in"),
    ],
)
def test_a_name_of_the_wrong_kind_is_explained_before_any_audio_is_read(
    cli, tmp_path, source, target, message
):
    (tmp_path / source).write_text("no audio")
    status, _, report = cli("enhance", tmp_path / source, tmp_path / target)
    assert status == 2 and message in report


def test_nothing_is_overwritten(cli, wav):
    before = wav.read_bytes()
    for path in (wav, wav.parent):
        status, _, report = cli("enhance", path, path)
        assert status == 2 and "exists already" in report
    assert wav.read_bytes() == before


def test_a_kaldi_folder_with_a_pipe_and_segments(cli, wav, tmp_path, distant):
    source, odd = tmp_path / "data", "../$(x);<b>"
    source.mkdir()
    tables = {
        "wav.scp": f"piped cat '{wav}' |\nplain {wav}\n",
        "segments": f"u1 piped 0.5 2.0\n{odd} plain 1 -1\nlate plain 9 10\n",
        "text": f"u1 hello there\n{odd} 今日\nlate gone\n",
        "utt2spk": f"u1 s\n{odd} s\nlate s\n",
        "utt2theta": "\ufeffu1\t+９０\r\n\r\n",
    }
    for name, text in tables.items():
        (source / name).write_bytes(text.encode())
    status, _, report = cli("enhance", source, tmp_path / "out", "--array", "reverb")
    assert status == 2 and "late: the segment lies past the end" in report
    audio = kaldiio.load_scp(str(tmp_path / "out/wav.scp"))
    for key, span, theta in (("u1", slice(8000, 32000), 90), (odd, slice(16000, None), None)):
        expected = Frontend("reverb").enhance(distant[:, span], RATE, theta)[0]
        np.testing.assert_allclose(audio[key][1] / 32768, expected, atol=1e-4)
    assert (tmp_path / "out/spk2utt").read_text() == f"s {odd} u1\n"
    assert (tmp_path / "out/text").read_text() == f"{odd} 今日\nu1 hello there\n"
    assert len(list((tmp_path / "out/wav").iterdir())) == 2


@pytest.mark.parametrize("name", ["wav.scp", "segments", "utt2theta"])
def test_an_empty_kaldi_table_is_refused(cli, wav, tmp_path, name):
    (tmp_path / "wav.scp").write_text(f"a {wav}\n", encoding="utf-8")
    (tmp_path / name).write_text("\n")
    status, _, report = cli("enhance", tmp_path, tmp_path / "out")
    assert status == 2 and f"{name}: the file is empty" in report


def test_a_cut_manifest(cli, wav, tmp_path, distant):
    (tmp_path / "gone.wav").write_bytes(wav.read_bytes())
    cuts = [
        utterance_cut(path.stem, path, "text", "s", theta=90)
        for path in (wav, tmp_path / "gone.wav")
    ]
    CutSet(cuts).to_file(tmp_path / "in.jsonl.gz")
    (tmp_path / "gone.wav").unlink()
    status, _, report = cli("enhance", tmp_path / "in.jsonl.gz", tmp_path / "out.jsonl.gz")
    (cut,) = CutSet.from_file(tmp_path / "out.jsonl.gz")
    assert status == 2 and "left out: gone" in report
    assert (cut.id, cut.supervisions[0].text) == (wav.stem, "text")
    np.testing.assert_array_equal(cut.load_audio(), Frontend().enhance(distant, RATE, 90))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--array", "nao"], "8 channels, but the array has 4"),
        (["--array", "robot"], "respeaker-usb"),
        (["--theta", "30,5"], "expected an angle"),
        (["--azimuth", "30"], "needs --array"),
        (["--method", "best"], "rtf-gain"),
        (["--model", "nowhere"], "not a model folder"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(cli, wav, options, message):
    status, _, report = cli("enhance", wav, wav.with_name("out.wav"), *options)
    assert status == 2 and message in report and report.count("\n") == 1
    assert not wav.with_name("out.wav").exists()


def test_score_by_orientation(cli, tmp_path):
    texts = {
        "ref": "a The cat sat.\nb on the mat\nc one two\nd three four\n",
        "hyp": "\ufeffa\tthe  CAT sat down\r\n\r\nb on a mat\r\nc\r\n",
        "thetas": "a -30\nb 330.0\nc +90\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    arguments = ["score", tmp_path / "ref", tmp_path / "hyp", "--utt2theta", tmp_path / "thetas"]
    status, table, report = cli(*arguments)
    assert status == 0 and "1 hypotheses are missing and 1 empty" in report
    assert [line.split()[:5] for line in table.splitlines()[1:]] == [
        ["-30", "2", "6", "2", "33.33"],
        ["90", "1", "2", "2", "100.00"],
        ["unknown", "1", "2", "2", "100.00"],
        ["all", "4", "10", "6", "60.00"],
    ]
    assert cli(*arguments, "--unit", "char")[1].splitlines()[1].split()[:4] == [
        "-30",
        "2",
        "17",
        "7",
    ]
    (tmp_path / "thetas").write_text("a 0\nb 30,5\n")
    status, _, report = cli(*arguments)
    assert status == 2 and "thetas:2" in report
