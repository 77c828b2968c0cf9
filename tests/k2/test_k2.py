"""Training, alignment and decoding on real k2, against kaldi-decoder."""

import numpy as np
import pytest
import toy

from frontend.asr import search
from frontend.asr.graphs import Graphs
from frontend.asr.recognizer import Aligner


def test_k2_is_chosen_where_it_is_installed():
    assert search.Search is search.K2Search


@pytest.mark.parametrize("task", ["alignment", "decoding"])
@pytest.mark.parametrize("seed", range(100, 110))
def test_both_libraries_find_the_same_path(task, seed):
    hmm, arpa = toy.trained()
    words, fbank, _ = toy.speak(seed)
    graphs = Graphs(hmm, toy.LEXICON)
    graph = graphs.alignment(words) if task == "alignment" else graphs.decoding(arpa)
    scores = 0.2 * hmm.scores(fbank)
    ours, theirs = search.K2Search(graph)(scores, 40), search.KaldiSearch(graph)(scores, 40)
    assert len(ours.states) == len(fbank)
    np.testing.assert_array_equal(ours.states, theirs.states)
    assert ours.words == theirs.words


def test_both_libraries_find_the_same_path_through_tied_states():
    hmm, arpa = toy.trained()
    phones = len(hmm.phones)
    tying = np.arange(3 * phones**3).reshape(phones, phones, phones, 3)
    owners = np.arange(3 * phones).reshape(1, phones, 1, 3) + 0 * tying
    graph = Graphs(hmm, toy.LEXICON).decoding(arpa, tying)
    scores = 0.2 * hmm.scores(toy.speak(100)[1])[:, owners.ravel()]
    ours, theirs = search.K2Search(graph)(scores, 40), search.KaldiSearch(graph)(scores, 40)
    np.testing.assert_array_equal(ours.states, theirs.states)
    assert ours.words == theirs.words


def test_an_hmm_trained_on_k2_recognises_new_speech():
    assert toy.word_error_rate() < 0.05


def test_a_transcript_that_cannot_fit_has_no_path():
    words, fbank, _ = toy.speak(100)
    assert Aligner(toy.trained()[0], toy.LEXICON)(fbank[:10], words) is None
