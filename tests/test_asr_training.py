"""The transform and the simulator where an ASR recipe uses them, and Lhotse's traps."""

import random
from functools import partial

import numpy as np
import pytest
import soundfile
import torch
from lhotse import CutSet
from lhotse.dataset import CutMix, K2SpeechRecognitionDataset, OnTheFlyFeatures, SimpleCutSampler
from scenes import RATE, babble, decibels, mismatch

import frontend
from frontend import Frontend, FrontendError, KaldiFbank
from frontend.corpora.common import utterance_cut
from frontend.interop.kaldi import read_values, write_table
from frontend.signal.fbank import fbank
from frontend.spatial.beamform import steer


def cut_of(folder, name, samples, **labels):
    soundfile.write(folder / f"{name}.wav", samples.T, RATE, "FLOAT")
    return utterance_cut(name, folder / f"{name}.wav", "some text", "s", **labels)


@pytest.fixture
def cuts(tmp_path, distant):
    lengths = enumerate((48000, 40000, 32000))
    return CutSet([cut_of(tmp_path, f"u{k}", distant[k, :n], theta=60 * k) for k, n in lengths])


@pytest.fixture
def noise(tmp_path):
    samples = 0.01 * np.random.default_rng(0).standard_normal((1, 4 * RATE))
    return cut_of(tmp_path, "noise", samples).drop_supervisions()


@pytest.fixture
def dry(tmp_path):
    return CutSet([cut_of(tmp_path, f"d{k}", babble(k, 2 * RATE)) for k in range(3)])


def enhanced(cut):
    return Frontend().enhance(cut.load_audio(), cut.sampling_rate, cut.supervisions[0].theta)


def batches(cuts, workers, **options):
    dataset = K2SpeechRecognitionDataset(
        return_cuts=True, input_strategy=OnTheFlyFeatures(KaldiFbank()), **options
    )
    sampler = SimpleCutSampler(cuts, max_cuts=2)
    loader = torch.utils.data.DataLoader(dataset, None, sampler=sampler, num_workers=workers)
    for batch in loader:
        labels = batch["supervisions"]
        for cut, row, count in zip(
            labels["cut"], batch["inputs"], labels["num_frames"], strict=True
        ):
            yield cut, row[:count]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_k2_dataset_gives_the_features_of_the_enhanced_audio(cuts, tmp_path, workers):
    frontend.dereverberate(cuts).to_file(tmp_path / "cuts.jsonl.gz")
    found = {c.id: own for c, own in batches(CutSet.from_file(tmp_path / "cuts.jsonl.gz"), workers)}
    assert len(found) == len(cuts)
    for cut in cuts:
        np.testing.assert_allclose(found[cut.id], fbank(enhanced(cut)), atol=1e-3)


def test_rooms_noise_and_the_transform_can_all_be_drawn_inside_the_dataset(dry, noise):
    steps = [
        partial(frontend.reverberate, rt60=0.3, seed=None),
        CutMix(CutSet([noise]), p=1, pad_to_longest=False, preserve_id=True),
        frontend.dereverberate,
    ]
    random.seed(0)
    epochs = [{c.id: (c, f) for c, f in batches(dry, 0, cut_transforms=steps)} for _ in "12"]
    (first, features), (second, _) = (epoch["d0"] for epoch in epochs)
    assert first.supervisions[0].theta != second.supervisions[0].theta
    assert first.recording.transforms[-1].theta == first.supervisions[0].theta
    np.testing.assert_allclose(features, fbank(first.load_audio()), atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda cut, _: cut.perturb_speed(0.9),
        lambda cut, _: cut.perturb_volume(0.5),
        lambda cut, _: cut.resample(8000),
        lambda cut, _: cut.resample(22050).perturb_speed(1.1),
        lambda cut, noise: cut.mix(noise, snr=10),
        lambda cut, noise: cut.mix(noise, snr=10).perturb_speed(1.1).resample(8000),
        lambda cut, noise: cut.mix(noise, snr=10).truncate(duration=3.5).pad(5),
    ],
)
def test_lhotses_operations_work_before_and_after(cuts, noise, tmp_path, change):
    written = cut_of(tmp_path, "written", enhanced(cuts[1]))
    CutSet([change(frontend.dereverberate(cuts)[1], noise)]).to_file(tmp_path / "after.jsonl")
    (after,) = frontend.load_cuts(tmp_path / "after.jsonl")
    np.testing.assert_allclose(after.load_audio(), change(written, noise).load_audio(), atol=1e-6)
    changed = change(cuts[1], noise)
    frontend.dereverberate(CutSet([changed])).to_file(tmp_path / "before.jsonl")
    (before,) = frontend.load_cuts(tmp_path / "before.jsonl")
    # After a change of speed, the transform may hear one sample that Lhotse then drops.
    assert decibels(before.load_audio() - enhanced(changed), enhanced(changed)) < -30


def test_a_mix_keeps_the_transform_when_it_is_truncated_resampled_or_mixed_again(
    cuts, noise, tmp_path
):
    mix = cuts[1].mix(noise, snr=10)
    (clean,) = frontend.dereverberate(CutSet([mix]))
    window = Frontend().enhance(mix.load_audio()[:, 8000:32000], RATE, 60)
    np.testing.assert_array_equal(clean.truncate(offset=0.5, duration=1.5).load_audio(), window)
    written = cut_of(tmp_path, "written", enhanced(mix))
    for change in (lambda cut: cut.resample(8000), lambda cut: cut.mix(noise, snr=5)):
        np.testing.assert_allclose(
            change(clean).load_audio(), change(written).load_audio(), atol=1e-6
        )


def test_shar_holds_the_enhanced_audio_and_does_not_clip_it(tmp_path, distant):
    """At 180 degrees the paper's method turns the talker up, past full scale."""
    loud = 0.99 * distant[:1] / abs(distant[0]).max()
    unlimited = Frontend(method="rtf-gain").enhance(loud, RATE, 180)
    cuts = CutSet([cut_of(tmp_path, "loud", loud, theta=180)])
    (tmp_path / "shar").mkdir()
    frontend.dereverberate(cuts, method="rtf-gain").to_shar(
        tmp_path / "shar", {"recording": "flac"}
    )
    stored = CutSet.from_shar(in_dir=tmp_path / "shar")
    (cut,), peak = stored, abs(unlimited).max()
    assert peak > 1 and not cut.recording.transforms
    np.testing.assert_allclose(cut.load_audio(), unlimited / peak, atol=1e-4)
    (again,) = frontend.dereverberate(stored)
    np.testing.assert_array_equal(again.load_audio(), enhanced(cut))


def test_numpy_values_do_not_break_a_manifest(dry, tmp_path):
    cuts = frontend.reverberate(dry, rt60=np.array([0.2, 0.3]), seed=np.int64(1))
    frontend.dereverberate(cuts, theta=np.float32(30)).to_file(tmp_path / "cuts.jsonl")
    assert frontend.load_cuts(tmp_path / "cuts.jsonl")[0].recording.transforms[1].theta == 30


def test_features_take_float64_and_refuse_several_channels(distant):
    expected = fbank(distant[:1])
    np.testing.assert_array_equal(KaldiFbank().extract(distant[0].astype(float), RATE), expected)
    with pytest.raises(FrontendError, match="8 channels"):
        KaldiFbank().extract(distant, RATE)


@pytest.mark.parametrize("jobs", [1, 2])
def test_stored_features_keep_every_cut_or_fail(cuts, noise, tmp_path, jobs):
    clean = frontend.dereverberate(cuts) + CutSet([cuts[0].mix(noise, preserve_id=None)])
    stored = frontend.store_features(clean, tmp_path / "features", jobs)
    for ours, cut in zip(stored, clean, strict=True):
        assert ours.id == cut.id
        np.testing.assert_allclose(
            ours.load_features(), cut.compute_features(KaldiFbank()), atol=1e-3
        )
    (tmp_path / "u1.wav").unlink()
    with pytest.raises(FrontendError, match="cut u1: its audio cannot be read"):
        frontend.store_features(clean, tmp_path / "again", jobs)


def test_a_duplicated_channel_does_not_explode(tmp_path, distant):
    cuts = CutSet([cut_of(tmp_path, "twice", distant[[0, 0], : RATE // 2])])
    (clean,) = frontend.dereverberate(cuts, out_dir=tmp_path / "out")
    assert -20 < decibels(clean.load_audio(), distant[0, : RATE // 2]) <= 1e-3


def test_a_kaldi_folder_keeps_its_channels_and_thetas_there_and_back(tmp_path, distant):
    soundfile.write(tmp_path / "a b.wav", distant.T, RATE, "PCM_16")
    tables = {
        "wav.scp": {"r": f"cat '{tmp_path}/a b.wav' |"},
        "segments": {"u1": "r 0.5 2", "u2": "r 1 -1 3"},
        "utt2spk": {"u1": "s", "u2": "s"},
        "text": {"u1": "one", "u2": "two"},
        "utt2theta": {"u1": "330"},
    }
    for name, table in tables.items():
        write_table(tmp_path / "in" / name, table)
    first, second = cuts = frontend.load_cuts(tmp_path / "in")
    np.testing.assert_allclose(first.load_audio(), distant[:, 8000:32000], atol=1e-4)
    np.testing.assert_allclose(second.load_audio(), distant[3:4, 16000:], atol=1e-4)
    clean = frontend.dereverberate(cuts, out_dir=tmp_path / "audio")
    frontend.to_kaldi(clean, tmp_path / "out")
    assert read_values(tmp_path / "out/spk2utt") == {"s": "u1 u2"}
    assert read_values(tmp_path / "out/utt2theta") == {"u1": "-30"}
    for ours, cut in zip(frontend.load_cuts(tmp_path / "out"), clean, strict=True):
        np.testing.assert_allclose(ours.load_audio(), cut.load_audio(), atol=1e-4)


def test_each_cut_gets_a_room_and_theta_that_depend_on_the_seed_alone(dry, tmp_path):
    far = frontend.reverberate(dry, rt60=(0.3, 0.4))
    far.to_file(tmp_path / "far.jsonl")
    assert len({cut.supervisions[0].theta for cut in far}) == 3
    again = frontend.reverberate(CutSet([dry[2]]), rt60=(0.3, 0.4))[0].load_audio()
    np.testing.assert_array_equal(frontend.load_cuts(tmp_path / "far.jsonl")[2].load_audio(), again)
    other = frontend.reverberate(dry, rt60=(0.3, 0.4), seed=1)[2].load_audio()
    assert decibels(other - again, again) > -10


def test_a_talker_who_faces_away_is_quieter_and_more_smeared(dry):
    facing, away = (
        frontend.reverberate(dry, rt60=0.5, distance=1, theta=theta)[0].load_audio()
        for theta in (0, 180)
    )
    source = dry[0].load_audio()
    assert abs(decibels(facing, source)) < 0.1 and decibels(away, source) < -1
    assert mismatch(facing, source) < mismatch(away, source)


def test_an_array_keeps_the_delays_between_its_channels(dry, tmp_path):
    options = {"rt60": 0, "theta": 0, "snr": 60, "array": "reverb", "out_dir": tmp_path / "far"}
    (cut,) = frontend.reverberate(CutSet([dry[0]]), **options)
    samples, source = cut.load_audio(), dry[0].load_audio()
    beam = Frontend("reverb", method="none").enhance(samples, RATE)
    blind = steer(samples, RATE)(samples)
    assert samples.shape == (8, 2 * RATE) and cut.supervisions[0].theta == 0
    assert abs(decibels(beam, source)) < 0.5 and abs(decibels(blind, source)) < 0.5
    assert decibels(samples.mean(0), source) < -2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rt60": (1, 0.5)}, "rt60"),
        ({"distance": "far"}, "distance"),
        ({"array": "nao"}, "out_dir"),
    ],
)
def test_a_bad_range_is_named(dry, options, message):
    with pytest.raises(FrontendError, match=message):
        frontend.reverberate(dry, **options)
