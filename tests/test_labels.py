"""Labels must stay with their own audio, on the way through Lhotse and Kaldi."""

import numpy as np
import pytest
import soundfile
from lhotse import CutSet, NumpyFilesWriter, SupervisionSegment
from lhotse.supervision import AlignmentItem
from lhotse.utils import fastcopy
from scenes import RATE, babble
from test_asr_training import cut_of

import frontend
from frontend import FrontendError
from frontend.interop.audio import open_audio, read_audio
from frontend.interop.kaldi import read_values, write_table

TURNING = {"times": [0, 1, 2, 3], "angles": [0, 0, 120, 120]}


@pytest.fixture
def cut(tmp_path, distant):
    return cut_of(tmp_path, "a", distant[:1], theta=30)


@pytest.fixture
def call(tmp_path):
    """Each side has a channel, and only one has a transcript."""
    cut = cut_of(tmp_path, "call", np.vstack([babble(1, RATE), babble(2, RATE)]))
    sides = [("A", "hello", "en"), ("B", None, "ja")]
    cut.supervisions = [
        SupervisionSegment(name, "call", 0, 1, k, text, language, name)
        for k, (name, text, language) in enumerate(sides)
    ]
    return cut


def test_each_side_of_a_call_is_exported_with_its_own_channel(call, tmp_path):
    frontend.to_kaldi(CutSet([call]), tmp_path / "data")
    exported = frontend.load_cuts(tmp_path / "data")
    for row, cut in zip(call.load_audio(), exported, strict=True):
        np.testing.assert_allclose(cut.load_audio(), row[None], atol=1e-4)
    assert read_values(tmp_path / "data/text") == {"A": "hello", "B": ""}
    assert [cut.supervisions[0].language for cut in exported] == ["en", "ja"]


def test_the_sides_of_a_call_are_not_made_into_one_beam(call, tmp_path):
    with pytest.raises(FrontendError, match="different channels"):
        frontend.dereverberate(CutSet([call]), out_dir=tmp_path / "out")
    sides = CutSet([call]).trim_to_supervisions(keep_overlapping=False)
    assert len([cut.load_audio() for cut in frontend.dereverberate(sides)]) == 2


def test_a_part_of_an_utterance_is_not_exported_with_all_of_its_text(cut, tmp_path, caplog):
    windows = CutSet([cut]).cut_into_windows(2).to_eager()
    frontend.to_kaldi(CutSet([*windows, cut]), tmp_path / "data")
    assert read_values(tmp_path / "data/text") == {"a": "some text"}
    assert "2 supervisions reach outside" in caplog.text


@pytest.mark.parametrize("way", ["lazy", "written", "mixed", "padded and written"])
def test_alignments_and_arrays_follow_a_cut_to_its_new_recording(cut, tmp_path, way):
    writer = NumpyFilesWriter(tmp_path / "arrays")
    cut.frames = writer.store_array("k", np.arange(300), frame_shift=0.01, temporal_dim=0)
    cut.supervisions[0].alignment = {"word": [AlignmentItem("text", 1.5, 0.5)]}
    part, lead = cut.truncate(offset=1), 0.5 * ("padded" in way)
    if way == "mixed":
        part = part.mix(fastcopy(cut, custom=None).drop_supervisions().truncate(duration=1), snr=20)
    part = part.pad(2 + lead, direction="left")
    folder = tmp_path / "out" if "written" in way else None
    (new,) = frontend.dereverberate(CutSet([part]), out_dir=folder)
    assert new.supervisions[0].alignment["word"][0].start - new.start == 0.5 + lead
    assert new.frames.load(start=new.start + lead, duration=1)[0] == 100


def test_a_custom_recording_that_cannot_follow_is_refused(cut, tmp_path):
    cut.target = cut.recording
    (whole,) = frontend.dereverberate(CutSet([cut]), out_dir=tmp_path / "whole")
    np.testing.assert_array_equal(whole.load_target(), cut.load_audio())
    with pytest.raises(FrontendError, match="custom recording 'target'"):
        frontend.dereverberate(CutSet([cut.truncate(offset=1)]), out_dir=tmp_path / "part")


def test_a_track_that_has_lost_its_clock_is_refused_and_a_new_room_drops_it(cut):
    cut.supervisions[0].custom = {"theta_track": TURNING}
    assert frontend.dereverberate(CutSet([cut.move_to_memory()]))[0].load_audio().any()
    with pytest.raises(FrontendError, match="Shar"):
        frontend.dereverberate(CutSet([cut.truncate(offset=2).move_to_memory()]))
    (far,) = frontend.dereverberate(frontend.reverberate(CutSet([cut]), theta=-45))
    assert far.recording.transforms[-1].theta == -45


def test_orient_leaves_a_padded_input_as_it_was(tmp_path, distant):
    padded = cut_of(tmp_path, "a", distant[:1]).pad(4)
    assert "theta" in frontend.orient(CutSet([padded]))[0].supervisions[0].custom
    assert padded.supervisions[0].custom is None


def test_lhotses_errors_are_one_line_each_and_the_batch_goes_on(cli, cut, tmp_path, distant):
    gone = cut_of(tmp_path, "gone", distant[:1], theta=0)
    (tmp_path / "gone.wav").unlink()
    (foreign,) = frontend.dereverberate(CutSet([cut.with_id("foreign")]))
    foreign.recording.transforms[0].model_hash = "0"
    CutSet([fastcopy(cut, id="late", start=9), gone, foreign, cut]).to_file(tmp_path / "in.jsonl")
    status, _, report = cli("enhance", tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    assert status == 2 and report.count("\n") == 4 and "left out: late, gone, foreign" in report
    assert list(frontend.load_cuts(tmp_path / "out.jsonl").ids) == ["a"]


def test_features_of_a_very_short_cut_and_of_an_awkward_rate(cut, tmp_path):
    (short,) = frontend.store_features(CutSet([cut.truncate(duration=0.02)]), tmp_path / "short")
    assert short.load_features().shape == (2, 40)
    with pytest.raises(FrontendError, match="22050 Hz: resample"):
        frontend.store_features(CutSet([cut.resample(22050)]), tmp_path / "odd")


@pytest.mark.parametrize("segmented", [False, True])
def test_enhance_carries_a_kaldi_folders_other_tables_over(cli, cut, tmp_path, segmented):
    tables = {"wav.scp": tmp_path / "a.wav", "utt2category": "news", "text.lc": "one", "stm": "1 s"}
    for name, value in (tables | {"utt2num_frames": 9} | {"segments": "a 0 1"}).items():
        if segmented or name != "segments":
            write_table(tmp_path / "in" / name, {"a": value})
    status, _, report = cli("enhance", tmp_path / "in", tmp_path / "out", "--method", "none")
    kept = {own.name for own in (tmp_path / "out").iterdir()} & {*tables, "utt2num_frames"}
    assert status == 0 and kept == tables.keys() - ({"stm"} if segmented else set())
    assert ("stm count time by recording" in report) == segmented


def test_a_wav_file_whose_recorder_never_wrote_its_length_is_read_whole(tmp_path, monkeypatch):
    soundfile.write(path := tmp_path / "a.wav", babble(0, RATE).reshape(-1, 2), RATE)
    whole, data = read_audio(path)[0], path.read_bytes()
    path.write_bytes(data[:40] + bytes(4) + data[44:])
    np.testing.assert_array_equal(read_audio(path)[0], whole)
    monkeypatch.setattr("frontend.interop.audio.MOST_IN_MEMORY", 1)
    assert isinstance(open_audio(path)[0], np.ndarray)  # Or each stretch would read it all again.
