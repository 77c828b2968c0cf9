import numpy as np
import pytest
import torch
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from frontend.asr.features import observations
from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import make_lexicon, read_lexicon
from frontend.asr.ngram import estimate_arpa, read_arpa
from frontend.asr.recognizer import Aligner
from frontend.asr.scoring import bootstrap, count_errors
from frontend.asr.text import morphemes, normalize
from frontend.asr.train import Utterance, usable
from frontend.errors import FrontendError

UNSEEN = [toy.speak(seed) for seed in range(100, 120)]


def test_likelihoods_equal_scipys(tmp_path):
    toy.trained()[0].save(tmp_path / "hmm")
    hmm, frames = Hmm.load(tmp_path / "hmm"), observations(UNSEEN[0][1])[:5]
    densities = stats.norm.logpdf(frames[:, None, None], hmm.means, hmm.variances.sqrt()).sum(3)
    expected = special.logsumexp(densities, 2, b=hmm.weights.numpy())
    np.testing.assert_allclose(hmm.log_likelihoods(frames), expected, rtol=1e-3)
    states = torch.arange(5)
    np.testing.assert_allclose(
        hmm.aligned_log_likelihoods(frames, states), expected.diagonal(), rtol=1e-3
    )


def test_a_flat_start_finds_the_true_phones_and_silences():
    align = Aligner(toy.trained()[0], toy.LEXICON)
    right = np.concatenate([align(fbank, words) // 3 == phones for words, fbank, phones in UNSEEN])
    assert right.mean() > 0.8


def test_new_speech_is_recognised():
    assert toy.word_error_rate() < 0.05


def test_a_users_arpa_file_is_matched_to_the_lexicon(tmp_path):
    hmm, arpa = toy.trained()
    shouted = "\n".join(
        " ".join(f.upper() if f in toy.LEXICON else f for f in line.split())
        for line in arpa.split("\n")
    )
    (tmp_path / "lm.arpa").write_bytes(("\ufeff" + shouted.replace("\n", "\r\n")).encode())
    text, words = read_arpa(tmp_path / "lm.arpa")
    assert sorted(words) == sorted(toy.LEXICON)
    assert toy.recognizer(hmm, toy.LEXICON, text)(UNSEEN[1][1]) == " ".join(UNSEEN[1][0])
    (tmp_path / "lm.arpa").write_text(shouted[:200])
    with pytest.raises(FrontendError, match="lm.arpa"):
        read_arpa(tmp_path / "lm.arpa")


@given(
    st.lists(st.lists(st.sampled_from("abcx"), min_size=1, max_size=6), min_size=1, max_size=8),
    st.integers(1, 3),
)
def test_the_ngram_model_sums_to_one_after_any_history(sentences, order):
    lines = [line.split("\t") for line in estimate_arpa(sentences, "abcd", order).split("\n")]
    table = {tuple(f[1].split()): (float(f[0]), float([*f, 0][2])) for f in lines if len(f) > 1}

    def score(gram):
        return (
            table[gram][0] if gram in table else table.get(gram[:-1], (0, 0))[1] + score(gram[1:])
        )

    for history in [("<s>",), ("<s>", "a"), ("a", "b"), ("c", "c"), ("d", "a")]:
        context = history[max(0, len(history) - order + 1) :]
        assert sum(10 ** score((*context, word)) for word in [*"abcd", "</s>"]) == pytest.approx(
            1, abs=1e-4
        )


def test_utterances_that_cannot_be_aligned_are_reported_and_left_out(caplog):
    caplog.set_level("DEBUG", "frontend")
    utterances = [
        Utterance("good", ["ab"], 50, None),
        Utterance("new", ["zz"], 50, None),
        Utterance("brief", ["abc"] * 9, 50, None),
    ]
    assert [u.id for u in usable(utterances, toy.LEXICON)] == ["good"]
    assert "new is left out of training: 'zz'" in caplog.text
    assert "brief is left out of training: its transcript is too long" in caplog.text


def test_lexicons(tmp_path):
    (tmp_path / "words").write_bytes(b"\xef\xbb\xbfTWO\tT UW\r\n\r\nTWO(2)  T AH\r\n<UNK> SPN\r\n")
    assert read_lexicon(tmp_path / "words") == {"two": [("T", "UW"), ("T", "AH")]}
    assert make_lexicon(["cat", "zzzq"], "en") == {"cat": [("K", "AE", "T")]}
    assert make_lexicon(["本"], "ja") == {"本": [("h", "o", "N")]}


def test_text_is_compared_in_one_form():
    assert normalize("Ｉt’s\u3000 １２, O.K.!") == "it's 12 o k"
    assert morphemes("今日は晴れ。") == "今日 は 晴れ"
    assert count_errors("a b c d", "A, x c d e", "word") == (2, 4)
    assert count_errors("今日 は", "きょうは", "char") == (3, 3)
    assert count_errors("子供 が", "こどもが", "kana") == (0, 4)
    assert count_errors("a b", "", "word") == (2, 2)


def test_the_interval_matches_the_binomial_one_and_repeats_do_not_narrow_it():
    errors = np.random.default_rng(0).binomial(10, 0.2, 400)
    rate = bootstrap(errors, [10] * 400, range(400))
    assert rate.value == pytest.approx(errors.mean() * 10)
    assert rate.high - rate.low == pytest.approx(2 * 196 * np.sqrt(0.16 / 4000), rel=0.12)
    assert bootstrap([*errors] * 3, [10] * 1200, [*range(400)] * 3) == rate
