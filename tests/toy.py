"""A toy language whose phones are spectral shapes, so that the true alignment is known."""

from functools import cache

import kaldialign
import numpy as np
import torch

from frontend.asr.graphs import Graphs
from frontend.asr.lexicon import phone_set
from frontend.asr.ngram import estimate_arpa
from frontend.asr.recognizer import Decoder
from frontend.asr.train import Utterance, train_hmm

LEXICON = {
    "ab": [("a", "b")],
    "abc": [("a", "b", "c")],
    "cad": [("c", "a", "d"), ("c", "e", "d")],
    "db": [("d", "b")],
    "eca": [("e", "c", "a")],
    "ecah": [("e", "c", "a")],
}
PHONES = phone_set(LEXICON)
SPOKEN = ["ab", "abc", "cad", "db", "eca"]
_COSINES = np.cos(np.outer(np.arange(1, 9), np.linspace(0, np.pi, 40)))
_SHAPES = np.random.default_rng(0).standard_normal((len(PHONES), 8)) @ _COSINES


def speak(seed):
    """The words, their features, and the phone of each frame."""
    rng = np.random.default_rng(seed)
    words, phones = rng.choice(SPOKEN, rng.integers(3, 7)).tolist(), ["SIL"]
    for k, word in enumerate(words, start=1):
        phones += LEXICON[word][rng.integers(len(LEXICON[word]))]
        phones += ["SIL"] * (k == len(words) or rng.random() < 0.3)
    frames = np.repeat([PHONES.index(p) for p in phones], rng.integers(8, 14, len(phones)))
    fbank = _SHAPES[frames] + 1.5 * rng.standard_normal((len(frames), 40))
    return words, torch.from_numpy(fbank).float(), frames


@cache
def trained():
    """An HMM from a flat start, and a bigram model."""
    spoken = [speak(seed) for seed in range(60)]
    utterances = [Utterance("", words, len(fbank), fbank.clone) for words, fbank, _ in spoken]
    arpa = estimate_arpa([words for words, _, _ in spoken], LEXICON, 2)
    return train_hmm(utterances, LEXICON, iterations=8, components=2), arpa


def recognizer(hmm, lexicon, arpa, beam=30):
    decoder = Decoder(Graphs(hmm, lexicon).decoding(arpa), lexicon, 0.1, beam)
    return lambda fbank: decoder(hmm.scores(fbank))


def word_error_rate():
    hmm, arpa = trained()
    decode, spoken = recognizer(hmm, LEXICON, arpa), [speak(seed) for seed in range(100, 120)]
    errors = sum(
        kaldialign.edit_distance(words, decode(fbank).split())["total"]
        for words, fbank, _ in spoken
    )
    return errors / sum(len(words) for words, _, _ in spoken)
