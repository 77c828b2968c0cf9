import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from lhotse import CutSet, Fbank, NumpyFilesWriter
from scenes import RATE, decibels

import frontend
from frontend import Frontend, FrontendError
from frontend.corpora.common import utterance_cut
from frontend.model import SHIPPED, load_model, save_model

THETAS = [0, 90, "-30", None]


@pytest.fixture
def cuts(tmp_path, distant):
    soundfile.write(tmp_path / "mono.wav", distant[0], RATE, "FLOAT")
    cuts = [
        utterance_cut("one", tmp_path / "mono.wav", "text", "s", theta=theta) for theta in THETAS
    ]
    return CutSet([cut.with_id(f"cut{k}") for k, cut in enumerate(cuts)])


def test_each_cut_gets_its_own_theta_and_recording(cuts, distant):
    clean = frontend.dereverberate(cuts)
    for cut, theta in zip(clean, THETAS, strict=True):
        np.testing.assert_array_equal(
            cut.load_audio(), Frontend().enhance(distant[:1], RATE, theta)
        )
        assert cut.supervisions[0].recording_id == cut.recording_id
    assert (
        len({cut.recording_id for cut in clean})
        == len({cut.load_audio().tobytes() for cut in clean})
        == 4
    )
    np.testing.assert_array_equal(cuts[1].load_audio(), distant[:1])


def test_a_saved_manifest_gives_the_same_samples_in_a_new_process_elsewhere(
    cuts, tmp_path, monkeypatch
):
    shutil.copytree(SHIPPED, tmp_path / "モデル")
    monkeypatch.chdir(tmp_path)
    clean = frontend.dereverberate(cuts, model="モデル")
    clean.to_file("cuts.jsonl.gz")
    script = (
        "import sys, lhotse, numpy; import frontend\n"
        "numpy.save(sys.argv[2], [c.load_audio() for c in lhotse.CutSet.from_file(sys.argv[1])])"
    )
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "cuts.jsonl.gz", tmp_path / "out"],
        check=True,
        cwd="/",
    )
    np.testing.assert_array_equal(np.load("out.npy"), [cut.load_audio() for cut in clean])


@pytest.mark.parametrize("lazy", [False, True])
def test_two_jobs_give_the_features_of_one_and_old_features_are_detached(cuts, tmp_path, lazy):
    stale = cuts.compute_and_store_features(
        Fbank(), tmp_path / "old", storage_type=NumpyFilesWriter
    )
    stale.to_file(tmp_path / "stale.jsonl")
    clean = frontend.dereverberate(
        CutSet.from_jsonl_lazy(tmp_path / "stale.jsonl") if lazy else stale.to_eager()
    )
    assert not any(cut.has_features for cut in clean)
    stored = clean.compute_and_store_features(
        Fbank(), tmp_path / "new", num_jobs=2, storage_type=NumpyFilesWriter
    )
    expected = {cut.id: cut.compute_features(Fbank()) for cut in clean}
    assert sorted(cut.id for cut in stored) == sorted(expected)
    for cut in stored:
        np.testing.assert_allclose(cut.load_features(), expected[cut.id], atol=1e-4)


def test_a_manifest_refuses_another_model(cuts, tmp_path):
    model = load_model().orientation
    save_model(tmp_path / "model", model, [], {})
    clean = frontend.dereverberate(cuts, tmp_path / "model", method="rtf-gain")
    save_model(tmp_path / "model", replace(model, weights=model.weights + 1), [], {})
    with pytest.raises(FrontendError, match="not the model"):
        clean[0].load_audio()


def test_a_manifest_saved_with_the_papers_method_keeps_it(cuts, distant):
    """This is a transform as version 0.1.0 stored it."""
    hash_ = "099e5152a64ad0ac76fbf5a90a06badc6c0acbae8710f9137be585fe43bc3205"
    settings = {"model": None, "theta": 90.0, "method": "rtf-gain", "response": None}
    settings |= {"sampling_rate": RATE, "model_hash": hash_}
    stored = cuts[0].to_dict()
    stored["recording"]["transforms"] = [{"name": "FaceDereverb", "kwargs": settings}]
    expected = Frontend(method="rtf-gain").enhance(distant[:1], RATE, 90)
    assert frontend.FaceDereverb(method="rtf-gain").model_hash == hash_
    np.testing.assert_array_equal(CutSet.from_dicts([stored])[0].load_audio(), expected)


def test_a_window_is_processed_as_an_utterance_of_its_own(cuts, distant):
    window = frontend.dereverberate(cuts)[1].truncate(offset=1, duration=1.5)
    np.testing.assert_array_equal(
        window.load_audio(), Frontend().enhance(distant[:1, 16000:40000], RATE, 90)
    )


def test_resampling_afterwards_does_not_change_the_rate_that_the_transform_sees(cuts):
    clean = frontend.dereverberate(cuts)[1]
    expected = clean.move_to_memory(audio_format="wav").resample(8000).load_audio()
    assert decibels(clean.resample(8000).load_audio() - expected, expected) < -40


def test_padding_stays_silent(cuts):
    padded = frontend.dereverberate(CutSet([cuts[1].pad(4)]))[0].load_audio()
    np.testing.assert_array_equal(
        padded[:, : 3 * RATE], frontend.dereverberate(cuts)[1].load_audio()
    )
    assert not padded[:, 3 * RATE :].any()


def test_what_is_no_cut_set_is_refused(cuts):
    for function in (frontend.dereverberate, frontend.reverberate, frontend.orient):
        with pytest.raises(FrontendError, match="CutSet, not a MonoCut"):
            function(cuts[0])


def test_a_cut_with_two_thetas_is_refused(cuts):
    cuts[0].supervisions.append(cuts[1].supervisions[0])
    with pytest.raises(FrontendError, match="cut0.*different thetas"):
        frontend.dereverberate(cuts)


def test_several_channels_become_a_new_recording(tmp_path, distant):
    soundfile.write(tmp_path / "array.wav", distant.T, RATE, "FLOAT")
    cuts = CutSet([utterance_cut("../a", tmp_path / "array.wav", "text", "s", theta=60)])
    with pytest.raises(FrontendError, match="out_dir"):
        frontend.dereverberate(cuts)
    clean = frontend.dereverberate(cuts, array="reverb", out_dir=tmp_path / "out")[0]
    np.testing.assert_array_equal(clean.load_audio(), Frontend("reverb").enhance(distant, RATE, 60))
    assert len(list((tmp_path / "out").iterdir())) == 1 and clean.supervisions[0].channel == 0
