"""Theta from the audio: the estimate, `asr-frontend orient`, and its recipe."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from lhotse import CutSet
from scenes import RATE, babble, hall
from scipy import signal

import frontend
from frontend import Frontend, FrontendError
from frontend.corpora.common import utterance_cut
from frontend.facing.cues import BANDS
from frontend.facing.orienter import Orientation, Orienter
from frontend.model import load_model
from frontend.training.orienter import fit_orienter

THETAS = (10, -50, 90, -130, 170)


@pytest.fixture(scope="module")
def turned(voices):
    """`(talker, theta, channel, sample)`, each talker in a hall of their own."""
    rng = np.random.default_rng(0)
    return np.array(
        [hall(k, THETAS, rt60=0.7).render(own, 25, rng) for k, own in enumerate(voices)]
    )


@pytest.mark.parametrize(("channels", "most"), [(8, 25), (1, 42)])
def test_the_estimate_beats_a_constant_guess(turned, channels, most):
    """The best constant is 48 degrees off."""
    orient = Frontend().orient
    found = [[orient(own[:channels], RATE).theta for own in talker] for talker in turned]
    assert np.abs(found - np.abs(THETAS)).mean() < most


def test_level_rate_order_and_a_dead_channel_hardly_matter(turned):
    samples, orient = turned[0, 3], Frontend().orient
    expected = orient(samples, RATE).theta
    for own, rate in (
        (samples * 32768, RATE),
        (samples * 0.001, RATE),
        (samples[::-1], RATE),
        (np.vstack([0 * samples[:1], samples]), RATE),
        (np.pad(samples, ((0, 0), (RATE, 0))), RATE),
        (signal.resample_poly(samples, 441, 160, axis=1), 44100),
    ):
        assert abs(orient(own, rate).theta - expected) <= 6


def test_a_long_recording_is_followed_through_a_turn(turned):
    samples = np.hstack([turned[0, 0], turned[0, 4]])
    course = Orienter.of(load_model().networks["orienter"]).course(samples, RATE, None)
    assert course.thetas[10] < 60 and course.thetas[-10] > 120


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros((2, RATE)),
        np.ones((1, RATE)),
        np.random.default_rng(0).standard_normal((4, 3 * RATE)),
        babble(0, 900),
        np.zeros((1, 0)),
    ],
)
def test_without_speech_there_is_no_theta(samples):
    assert Frontend().orient(samples, RATE) == Orientation(None, 0.0)


def test_confidence_is_the_probability_within_30_degrees():
    assert Orientation.of(np.full(18, 1 / 18)) == Orientation(90, 0.33)
    assert Orientation.of(np.eye(18)[17]) == Orientation(175, 1)


def test_training_finds_a_planted_cue():
    rng = np.random.default_rng(0)
    sizes, cues = (
        rng.uniform(0, 180, 900),
        50 + 9 * rng.standard_normal((900, BANDS, 3), np.float32),
    )
    cues[:, :, 1] += sizes[:, None]
    network = Orienter.of(fit_orienter(cues[:800], sizes[:800], 80, 32, "cpu"))
    assert np.abs(10 * network.logits(cues[800:]).argmax(1) + 5 - sizes[800:]).mean() < 22


def test_the_recipe_writes_a_model_that_a_manifest_tells_from_the_shipped_one(tmp_path, folder):
    script = Path(__file__).resolve().parents[1] / "recipes/orienter/run.sh"
    soundfile.write(tmp_path / "dry.wav", babble(0, 3 * RATE)[0], RATE)
    options = f"--speech {tmp_path}/dry.wav --exp {tmp_path} --rooms 1 --steps 2 --batch 2 --nj 1"
    subprocess.run([script, *options.split()], check=True)
    cuts = CutSet([utterance_cut("a", tmp_path / "dry.wav", "text", "s")])
    transform = frontend.dereverberate(cuts)[0].recording.transforms[0]
    transform.model = str(tmp_path / "model")
    with pytest.raises(FrontendError, match="not the model"):
        transform(babble(0, RATE), RATE)


@pytest.fixture
def folder(tmp_path, distant):
    (folder := tmp_path / "音声").mkdir()
    for name, samples in (("a", distant), ("b", distant[:, ::-1]), ("quiet", 0 * distant)):
        soundfile.write(folder / f"{name}.wav", samples.T, RATE, "FLOAT")
    return folder


def lines(out):
    return {own.pop("id"): own for own in map(json.loads, out.splitlines())}


def test_a_file_and_a_folder_give_a_line_each(cli, folder, tmp_path, distant):
    expected = vars(Frontend().orient(distant, RATE))
    assert lines(cli("orient", folder / "a.wav", "--array", "reverb")[1]) == {"a.wav": expected}
    (folder / "bad.wav").write_bytes(b"RIFF")
    status, out, report = cli("orient", folder, "--output", tmp_path / "thetas")
    assert status == 2 and "bad.wav" in report and lines(out)["quiet.wav"]["theta"] is None
    assert (tmp_path / "thetas").read_text().startswith(f"a.wav {expected['theta']:g}\nb.wav ")
    assert "never overwritten" in cli("orient", folder, "--output", tmp_path / "thetas")[2]
    assert "8 channels, but the array has 4" in cli("orient", folder / "a.wav", "--array", "nao")[2]


def test_a_labelled_kaldi_folder_is_scored_by_orientation(cli, folder, tmp_path):
    data, copy = tmp_path / "data", tmp_path / "copy"
    tables = {
        "wav.scp": f"r cat '{folder}/a.wav' |\nq {folder}/quiet.wav\n",
        "segments": "given r 0 1\nnew r 1 3\nquiet q 0 3\n",
        "text": "given one\nnew two\nquiet\n",
        "utt2theta": "given -7\n",
    }
    data.mkdir()
    for name, text in tables.items():
        (data / name).write_text(text)
    status, out, _ = cli("orient", data, "--output", copy)
    found = lines(out)["new"]
    assert status == 0 and (copy / "utt2theta").read_text() == f"given -7\nnew {found['theta']:g}\n"
    assert (copy / "utt2theta_confidence").read_text() == f"new {found['confidence']}\n"
    assert all((data / name).read_text() == text for name, text in tables.items())
    assert (copy / "segments").read_text() == tables["segments"]
    assert cli("orient", data, "--output", data)[0] == 2
    table = cli("score", *[copy / "text"] * 2, "--utt2theta", copy / "utt2theta", "--step", 180)[1]
    assert "-7" not in table and "unknown" in table


def test_many_angles_are_scored_in_steps(cli, tmp_path):
    (text := tmp_path / "text").write_text("".join(f"u{k} word\n" for k in range(-179, 181)))
    (thetas := tmp_path / "thetas").write_text("".join(f"u{k} {k}\n" for k in range(-179, 181)))
    table = cli("score", text, text, "--utt2theta", thetas)[1].replace("|", " ")
    rows = [line.split()[:2] for line in table.splitlines() if line.split()[0].isdigit()]
    assert rows == [["0", "29"], *([str(k), "60"] for k in range(30, 180, 30)), ["180", "31"]]


def test_cuts_get_a_label_on_each_supervision(cli, folder, tmp_path, distant):
    whole = utterance_cut("a", folder / "a.wav", "text", "s")
    given = utterance_cut("b", folder / "b.wav", "text", "s", theta=-7)
    bare = whole.truncate(offset=1).drop_supervisions().with_id("bare")
    cuts = CutSet([whole, given, bare])
    cuts.to_file(tmp_path / "in.jsonl")
    status, out, _ = cli("orient", tmp_path / "in.jsonl", "--output", tmp_path / "out.jsonl.gz")
    labelled = frontend.load_cuts(tmp_path / "out.jsonl.gz")
    assert status == 0 and list(labelled) == list(frontend.orient(cuts))
    expected = [Frontend().orient(own, RATE).theta for own in (distant, distant[:, RATE:])]
    assert [cut.supervisions[0].theta for cut in labelled] == [expected[0], -7, expected[1]]
    assert lines(out) == lines(cli("orient", tmp_path / "in.jsonl")[1])
    assert not cuts[0].supervisions[0].has_custom("theta")
