"""What we read and write, against Kaldi's own programs."""

import io
import shlex
import sys
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from kaldi_mono import kaldi
from lhotse import CutSet
from scenes import RATE

import frontend
from frontend.corpora.common import utterance_cut
from frontend.interop.archives import read_waves
from frontend.interop.kaldi import read_entry, read_recordings, read_values, write_table

COMMAND = shlex.quote(str(Path(sys.executable).with_name("asr-frontend")))


def waves(rspecifier, folder):
    """As Kaldi reads them: `(sample, channel)` 16-bit values."""
    kaldi(f"wav-copy {rspecifier} ark:copy.ark", folder)
    found = read_waves(f"ark:{folder / 'copy.ark'}")
    return {key: soundfile.read(io.BytesIO(own), dtype="int16")[0] for key, own in found}


def matrices(command, folder):
    kaldi(f"{command} ark:matrices.ark", folder)
    return dict(kaldiio.load_ark(str(folder / "matrices.ark")))


def assert_same(ours, theirs, **tolerance):
    assert ours and ours.keys() == theirs.keys()
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], **tolerance)


@pytest.fixture
def folder(tmp_path, distant):
    """Recordings from a file, a pipe and an archive, cut into segments of single channels."""
    root, wav = tmp_path / "データ 1", tmp_path / "遠い 声.wav"
    soundfile.write(wav, distant[:2].T, RATE, "PCM_16")
    write_table(root / "one.scp", {"stored": wav})
    kaldi(f"wav-copy scp:one.scp 'ark,scp:{root}/audio.ark,stored.scp'", root)
    entries = {"plain": wav, "piped": f"wav-copy '{wav}' - |"} | read_values(root / "stored.scp")
    segments = {"a-1": "plain 0.25 2 0", "a-2": "piped 1 -1 1", "声-1": "stored 0.5 3.2 1"}
    write_table(root / "wav.scp", entries)
    write_table(root / "segments", segments)
    write_table(root / "utt2spk", {key: key.partition("-")[0] for key in segments})
    write_table(root / "text", dict.fromkeys(segments, "hello 世界"))
    write_table(root / "utt2theta", {"a-1": 90, "a-2": 90, "声-1": 90})
    return root


def test_a_folder_is_read_as_kaldi_reads_it(folder):
    kaldi("extract-segments scp:wav.scp segments ark:cut.ark", folder)
    theirs = waves("ark:cut.ark", folder)
    ours = {
        own.id: 32768 * own.cut(*read_entry(entry))[0]
        for entry, segments in read_recordings(folder)
        for own in segments
    }
    assert_same(ours, theirs)
    assert_same({c.id: 32768 * c.load_audio()[0] for c in frontend.load_cuts(folder)}, theirs)


def test_features_and_statistics_equal_kaldis(cli, folder):
    output = folder.with_name("出力 1")
    assert cli("enhance", folder, output)[0] == cli("features", output, "--nj", 2)[0] == 0
    theirs = matrices("compute-fbank-feats --config=conf/fbank.conf scp:wav.scp", output)
    assert_same(matrices("copy-feats scp:feats.scp", output), theirs, atol=5e-3)
    statistics = matrices("compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp", output)
    assert_same(matrices("copy-matrix scp:cmvn.scp", output), statistics, rtol=1e-5)
    normalized = matrices("apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp", output)
    assert abs(normalized["声-1"].mean(0)).max() < 1e-4
    kaldi("feat-to-len scp:feats.scp ark,t:frames; wav-to-duration scp:wav.scp ark,t:time", output)
    for ours, theirs in (("utt2num_frames", "frames"), ("utt2dur", "time")):
        assert_same(
            *({k: float(v) for k, v in read_values(output / n).items()} for n in (ours, theirs))
        )
    for name in ("wav.scp", "feats.scp", "cmvn.scp", "text", "utt2spk", "spk2utt", "utt2theta"):
        kaldi(f"LC_ALL=C sort --check --unique --key=1,1 {name}", output)


def test_a_pipe_and_tables_give_the_audio_of_a_folder(cli, folder):
    assert cli("enhance", folder, folder / "out")[0] == 0
    expected = waves("scp:out/wav.scp", folder)
    cut = "extract-segments scp:wav.scp segments"
    kaldi(f"{cut} ark,scp:cut.ark,cut.scp", folder)
    pipes = {
        key: f"wav-copy {place} - | {COMMAND} enhance - - --theta 90 |"
        for key, place in read_values(folder / "cut.scp").items()
    }
    write_table(folder / "pipes.scp", pipes)
    assert_same(waves("scp:pipes.scp", folder), expected)
    enhance = f"{COMMAND} enhance --theta utt2theta"
    for k, command in enumerate(
        [
            f"{cut} ark:- | {enhance} ark:- ark:- | wav-copy ark:- ark,scp:0.ark,0.scp",
            f"{enhance} 'ark,s,cs:{cut} ark:- |' 'ark:| wav-copy ark:- ark,scp:1.ark,1.scp'",
            f"{enhance} scp,p:cut.scp ark,scp:2.ark,2.scp --nj 2",
        ]
    ):
        kaldi(command, folder)
        assert_same(waves(f"scp:{k}.scp", folder), expected)


def test_exported_cuts_keep_their_transforms(tmp_path, distant):
    soundfile.write(tmp_path / "a.wav", distant[0], RATE, "FLOAT")
    cuts = [utterance_cut(k, tmp_path / "a.wav", "hi", s, theta=90) for k, s in ("az", "by")]
    clean = frontend.dereverberate(CutSet(cuts)).perturb_speed(1.1, affix_id=False)
    frontend.to_kaldi(clean, tmp_path / "data")
    expected = {f"{c.supervisions[0].speaker}-{c.id}": 32768 * c.load_audio()[0] for c in clean}
    assert_same(waves("scp:wav.scp", tmp_path / "data"), expected, atol=1.01)
    kaldi("LC_ALL=C sort --check --key=2 utt2spk", tmp_path / "data")


@pytest.mark.parametrize("seed", range(3))
def test_our_wer_is_compute_wers(cli, tmp_path, seed):
    rng, words = np.random.default_rng(seed), ["a", "b", "it's", "猫"]
    for name, shortest in (("ref", 1), ("hyp", 0)):
        texts = {f"u{k}": " ".join(rng.choice(words, rng.integers(shortest, 9))) for k in range(60)}
        if name == "hyp":
            del texts["u7"]
        write_table(tmp_path / name, texts)
    theirs = kaldi("compute-wer --text --mode=all ark:ref ark:hyp", tmp_path).split()
    ours = cli("score", tmp_path / "ref", tmp_path / "hyp")[1].splitlines()[-1].split()
    assert (ours[4], ours[3], ours[2]) == (theirs[1], theirs[3], theirs[5].rstrip(","))
