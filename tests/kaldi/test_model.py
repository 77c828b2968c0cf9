"""Fitting against a monophone model that Kaldi itself trains on AN4, in simulated rooms."""

import shutil
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
import torch
from kaldi_mono import kaldi, train_and_align
from lhotse import CutSet
from scenes import RATE

from frontend.asr.ctm import ctm_lines
from frontend.asr.lexicon import phone_set, read_lexicon
from frontend.errors import FrontendError
from frontend.interop.audio import read_audio
from frontend.interop.kaldi import read_values
from frontend.model import load_model
from frontend.recipe import align, beamform, fit, prepare, simulate
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment
from frontend.recipe.groups import angle_groups
from frontend.recipe.kaldi_model import KaldiModel, read_mfcc
from frontend.signal.bands import BANDS
from frontend.signal.fbank import fbank
from frontend.training.example import Example
from frontend.training.rtf_filter import FilterObjective

SETTINGS = {
    "format": "an4",
    "array": "mono",
    "rt60": (0.6, 0.6),
    "distances": [2],
    "thetas": [0, 180],
    "train_utterances": 120,
    "fit_utterances": 50,
    "test_utterances": 1,
    "hmm_iterations": 6,
    "hmm_components": 1,
    "search_seconds": 70,
}


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """An experiment after stage 5, which was fitted against Kaldi's model."""
    root = tmp_path_factory.mktemp("kaldi")
    mono = root / "mono"
    config = Config(
        corpus=data / "an4", kaldi_model=mono, kaldi_mfcc=mono / "mfcc.conf", **SETTINGS
    )
    experiment = Experiment(root, config, 2)
    for stage in range(1, 6):
        experiment.folder(stage).mkdir()
    for step in (prepare.prepare, simulate.simulate, beamform.beamform, align.align):
        step(experiment)
    cuts = list(experiment.cuts(3, "train"))
    facing = CutSet([cut for cut in cuts if cut.supervisions[0].angle == 0])
    train_and_align(facing, CutSet(cuts), read_lexicon(root / "hmm/lexicon.txt"), mono, 12, 300)
    fit.fit(experiment)
    return experiment, KaldiModel.read(mono, config.kaldi_mfcc, root / "pdfs.ark")


def observations(mfcc, folder):
    audio, talkers = read_values(folder / "wav.scp"), read_values(folder / "utt2spk")
    fbanks = [fbank(torch.from_numpy(read_audio(p)[0]), **mfcc.filterbank) for p in audio.values()]
    return dict(zip(audio, mfcc(fbanks, [talkers[key] for key in audio]), strict=True))


@pytest.mark.parametrize(
    ("config", "cmvn", "deltas"),
    [
        ("", "", ""),
        ("--use-energy=false\n--snip-edges=false", "--norm-means=false", "--delta-window=3"),
        ("--num-mel-bins=30\n--num-ceps=20\n--high-freq=-400\n--low-freq=64", "--norm-vars", ""),
        ("--window-type=hamming\n--cepstral-lifter=0\n--raw-energy=false", "", "--delta-order=3"),
    ],
)
def test_our_mfcc_and_deltas_are_kaldis(tmp_path, distant, config, cmvn, deltas):
    for k in range(2):
        soundfile.write(tmp_path / f"{k}.wav", distant[k, : (2 + k) * RATE] / (1 + k), RATE)
    texts = {"mfcc.conf": f"{config}\n--dither=0", "cmvn_opts": cmvn, "delta_opts": deltas}
    texts |= {"wav.scp": f"a {tmp_path}/0.wav\nb {tmp_path}/1.wav", "utt2spk": "a s\nb s"}
    for name, text in (texts | {"spk2utt": "s a b"}).items():
        (tmp_path / name).write_text(f"{text}\n")
    kaldi(
        f"""compute-mfcc-feats --config=mfcc.conf scp:wav.scp ark,scp:m.ark,m.scp &&
        compute-cmvn-stats --spk2utt=ark:spk2utt scp:m.scp ark:cmvn &&
        apply-cmvn {cmvn} --utt2spk=ark:utt2spk ark:cmvn scp:m.scp ark:- |
        add-deltas {deltas} ark:- ark:feats""",
        tmp_path,
    )
    ours = observations(read_mfcc(tmp_path, tmp_path / "mfcc.conf"), tmp_path)
    for key, theirs in kaldiio.load_ark(str(tmp_path / "feats")):
        np.testing.assert_allclose(ours.pop(key), theirs, atol=0.01)
    assert not ours


def test_our_likelihoods_are_kaldis(trained):
    folder = trained[0].config.kaldi_model
    kaldi("subset-feats --n=2 ark:all/feats ark:some", folder)
    kaldi("gmm-compute-likes final.mdl ark:some ark:likes", folder)
    (_, features), (_, theirs) = (
        next(kaldiio.load_ark(str(folder / n))) for n in ("some", "likes")
    )
    ours = trained[1].mixtures.log_likelihoods(torch.tensor(features))
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


def test_the_fitted_filter_raises_kaldis_likelihood_and_the_gains_restore_the_highs(trained):
    """The last cuts of the group lie past `search_seconds`, so the filter has not met them."""
    experiment, theirs = trained
    model = load_model(experiment.folder(5)).orientation
    cuts = experiment.cuts(3, "train").filter(theirs.key)
    examples = [
        Example(cut.load_audio(), [], states, model.room.envelopes[0], None, "all")
        for cut, states in angle_groups(cuts, theirs.states, 50)[180][-15:]
    ]
    objective = FilterObjective(examples, theirs.mixtures, mfcc=theirs.mfcc)
    assert objective(model.strengths[1])[0] > objective(np.zeros(BANDS))[0] + 0.02
    lowest, *_, highest = model.gain_tables[1, -1, :, 0]
    assert highest > lowest + 0.1


def test_our_ctm_is_kaldis_and_kaldi_reads_our_alignments(trained):
    experiment, theirs = trained
    folder, lexicon = (
        experiment.config.kaldi_model,
        read_lexicon(experiment.root / "hmm/lexicon.txt"),
    )
    phones, texts = phone_set(lexicon), read_values(folder / "all/text")
    expected = kaldi("zcat ali.1.gz | ali-to-phones --ctm-output final.mdl ark:- -", folder)
    ours = "".join(
        ctm_lines(key, states, phones, texts[key].split(), lexicon)[1]
        for key, states in theirs.alignments.items()
    )
    assert [
        (key, channel, float(start), float(length), phones.index(phone) + 1)
        for key, channel, start, length, phone in map(str.split, ours.splitlines())
    ] == [
        (key, channel, round(float(start), 2), round(float(length), 2), int(phone))
        for key, channel, start, length, phone in map(str.split, expected.splitlines())
    ]
    copied = kaldi("copy-int-vector ark:states.ark ark,t:-", experiment.folder(4)).splitlines()
    stored = kaldiio.load_ark(str(experiment.folder(4) / "states.ark"))
    assert [line.split() for line in copied] == [[k, *map(str, own)] for k, own in stored]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("final.mat", "", "LDA"),
        ("final.mdl", "junk", "gmm-copy: exit status"),
        ("ali.2.gz", "junk", "ali.2.gz: the file is damaged"),
        ("mfcc.conf", "--num-ceps=12", "39 dimensions, and the features 36"),
        ("mfcc.conf", "--sample-frequency=8000", "16 kHz"),
        ("mfcc.conf", "\n--htk-compat=true", "mfcc.conf:2: --htk-compat is not supported"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(trained, tmp_path, name, content, message):
    for own in ("final.mdl", "ali.1.gz", "mfcc.conf"):
        shutil.copy(Path(trained[0].config.kaldi_model, own), tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(FrontendError, match=message):
        KaldiModel.read(tmp_path, tmp_path / "mfcc.conf", tmp_path / "pdfs.ark")
