"""The method on real speech in simulated rooms. Held-out speakers are never fitted on."""

import numpy as np
import pytest
import torch
from scenes import RATE, decibels, hall, late_share
from toy import recognizer

from frontend import Frontend
from frontend.asr.lexicon import read_lexicon
from frontend.asr.ngram import estimate_arpa
from frontend.asr.recognizer import Aligner
from frontend.asr.scoring import count_errors
from frontend.asr.text import normalize
from frontend.asr.train import Utterance, train_hmm, usable
from frontend.corpora.public import prepare_an4
from frontend.dereverb.envelope import response_envelope
from frontend.dereverb.rtf_filter import corrected_envelope
from frontend.interop.audio import read_audio
from frontend.signal.bands import BANDS
from frontend.signal.fbank import fbank
from frontend.training.example import Example
from frontend.training.rtf_filter import FilterObjective, fit_filter
from frontend.training.weights import fit_weights, suppressed_fbank

ROOMS, THETAS = 6, (0, 180)


def features(samples):
    return fbank(torch.from_numpy(samples))


def utterances(speech):
    fbanks = [(words, features(samples)) for words, samples in speech]
    return [Utterance("", words, len(own), own.clone) for words, own in fbanks]


def in_rooms(speech, theta):
    rng = np.random.default_rng(0)
    return [
        (words, hall(k % ROOMS, THETAS, "mono", 0.6).render(samples, 35, rng)[THETAS.index(theta)])
        for k, (words, samples) in enumerate(speech)
    ]


def envelope(theta):
    responses = [hall(k, THETAS, "mono", 0.6).responses[THETAS.index(theta)] for k in range(ROOMS)]
    return np.mean([response_envelope(response, RATE) for response in responses], 0)


@pytest.fixture(scope="module")
def an4(data):
    parts = prepare_an4(data / "an4")
    speech = {
        name: [(normalize(own.text).split(), read_audio(own.path)[0]) for own in listed]
        for name, listed in parts.items()
    }
    return speech, read_lexicon(data / "an4/etc/an4.dic")


@pytest.fixture(scope="module")
def dry_hmm(an4):
    speech, lexicon = an4
    return train_hmm(list(usable(utterances(speech["train"][::2]), lexicon)), lexicon, 12, 8)


@pytest.fixture(scope="module")
def fitting(an4, dry_hmm):
    """The HMM of frontal speech, and aligned examples by part and theta."""
    speech, lexicon = an4
    frontal = list(usable(utterances(in_rooms(speech["train"][::2], 0)), lexicon))
    hmm = train_hmm(frontal, lexicon, 4, 8, start=dry_hmm)
    align, room = Aligner(hmm, lexicon), envelope(0)
    examples = {
        (part, theta): [
            Example(samples, words, align(features(samples), words), room)
            for words, samples in in_rooms(own, theta)
        ]
        for part, own in (("train", speech["train"][::9]), ("held out", speech["tune"][::3]))
        for theta in THETAS
    }
    return hmm, align, examples


@pytest.fixture(scope="module")
def strengths(fitting):
    hmm, align, examples = fitting
    return {theta: fit_filter(examples["train", theta], hmm, align) for theta in THETAS}


def test_the_hmm_recognises_dry_an4(an4, dry_hmm):
    speech, lexicon = an4
    tested = [words for words, _ in speech["test"]]
    arpa = estimate_arpa([words for words, _ in speech["train"] if words not in tested], lexicon, 3)
    decode = recognizer(dry_hmm, lexicon, arpa, beam=14)
    counts = [
        count_errors(" ".join(words), decode(features(samples)), "word")
        for words, samples in speech["test"]
    ]
    errors, words = np.sum(counts, 0)
    assert errors / words <= 0.15


def test_the_filters_gradient_equals_finite_differences(fitting):
    hmm, _, examples = fitting
    objective = FilterObjective(examples["train", 180][:4], hmm, torch.float64)
    point = np.random.default_rng(0).uniform(-0.5, 1, BANDS)
    differences = [
        (objective(point + step)[0] - objective(point - step)[0]) / 2e-6
        for step in 1e-6 * np.eye(BANDS)
    ]
    np.testing.assert_allclose(objective(point)[1], differences, rtol=1e-4, atol=1e-6)


def test_the_filter_raises_the_likelihood_of_held_out_speech(fitting, strengths):
    hmm, _, examples = fitting
    objective = FilterObjective(examples["held out", 180], hmm)
    assert objective(strengths[180] - strengths[0])[0] > objective(np.zeros(BANDS))[0] + 0.01


def test_the_corrected_response_moves_toward_the_true_one(strengths):
    def early_to_late(own):
        return 10 * np.log10(1 / late_share(own) - 1)

    frontal, true = early_to_late(envelope(0)), early_to_late(envelope(180))
    corrected = early_to_late(corrected_envelope(envelope(0), strengths[180] - strengths[0]))
    moved = np.abs(frontal - true) - np.abs(corrected - true)
    assert (moved[BANDS // 2 :] > 0).all() and moved.min() > -0.5 and moved.mean() > 0.5


def test_the_weights_bring_held_out_speech_nearer_to_dry_speech(an4, fitting, dry_hmm):
    examples = fitting[2]
    weights = fit_weights(examples["train", 180][::2], dry_hmm)
    dry = [features(samples) for _, samples in an4[0]["tune"][::3]]

    def distance(own):
        pairs = zip(examples["held out", 180], dry, strict=True)
        return np.mean([(suppressed_fbank(e, own) - clean).var(0).mean() for e, clean in pairs])

    assert distance(weights) < 0.9 * distance(np.zeros(BANDS))


def test_the_shipped_model_leaves_dry_speech_alone_and_suppresses_reverberation(data):
    frontend, dry, wet = Frontend(), [], []
    for k, path in enumerate(sorted((data / "LibriSpeech/dev-clean-2").rglob("*.flac"))[::5]):
        samples = read_audio(path)[0]
        far = hall(k % ROOMS, (0,), "mono").render(samples, 30, np.random.default_rng(k))[0]
        dry.append(decibels(frontend.enhance(samples, RATE) - samples, samples))
        wet.append(decibels(frontend.enhance(far, RATE), far))
    assert np.median(dry) < -30 and np.median(wet) < -1
