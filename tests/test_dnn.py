"""Tied states, the HMM-DNN and the adapted HMM, on the toy language."""

from functools import cache

import kaldialign
import numpy as np
import pytest
import torch
import toy
from scipy import signal

from frontend.asr.adaptation import RT60S, Adapter, count_neighbours
from frontend.asr.ctm import ctm_lines
from frontend.asr.dnn import OFFSETS, Dnn
from frontend.asr.graphs import Graphs
from frontend.asr.hmm import moments
from frontend.asr.recognizer import Aligner, Decoder
from frontend.asr.tree import Statistics, contexts, grow_tree
from frontend.training import acoustic, optimize
from frontend.training.acoustic import Plan, fit_dnn, pack_frames

PHONES = len(toy.PHONES)


@cache
def aligned():
    align = Aligner(toy.trained()[0], toy.LEXICON)
    return [(fbank, align(fbank, words)) for words, fbank, _ in map(toy.speak, range(120))]


def test_the_tree_finds_a_planted_context():
    """Phone 1 starts differently after phones 2 and 3, which sound alike, than after any other."""
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(6, size=(30000, 3)), rng.integers(3, size=30000)])
    means = np.array([0, 3, 6, 6.2, 9, 12])[rows[:, 1]]
    planted = (rows[:, 1] == 1) & (rows[:, 3] == 0) & np.isin(rows[:, 0], (2, 3))
    frames = (means + 2 * planted)[:, None] + rng.standard_normal((len(rows), 2))
    statistics = Statistics.pooled([Statistics(rows, moments(torch.tensor(frames)).numpy())])
    tying = grow_tree(statistics, 6, 19)
    own = tying[:, 1, :, 0]
    assert (own == own[2, 0]).tolist() == [[left in (2, 3)] * 6 for left in range(6)]
    assert len(np.unique(tying)) == 19
    assert len(np.unique(grow_tree(statistics, 6, 60)[:, 0])) == 3


def test_the_graph_has_the_tied_states_of_each_context():
    """With a state for every triphone, only the right contexts can follow these scores."""
    hmm, arpa = toy.trained()
    tying = np.arange(3 * PHONES**3).reshape(PHONES, PHONES, PHONES, 3)
    decoder = Decoder(Graphs(hmm, toy.LEXICON).decoding(arpa, tying), toy.LEXICON, 1, 30)
    for _, states in aligned()[:10]:
        tied = torch.from_numpy(tying[contexts(states)])
        scores = 100.0 * (torch.nn.functional.one_hot(tied, tying.size) - 1)
        np.testing.assert_array_equal(decoder.path(scores).states, tied)


def test_an_epoch_has_every_frame_once_with_its_own_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(acoustic, "_BLOCKS_A_BUFFER", 4)
    lengths = [700, 3, 1500, 900]
    starts = np.cumsum([0, *lengths])
    ramps = [torch.arange(n).float()[:, None].expand(-1, 40) for n in lengths]
    numbered = [
        (own, start + np.arange(len(own))) for own, start in zip(ramps, starts, strict=False)
    ]
    pack_frames(tmp_path / "frames", numbered, starts[-1])
    batches = acoustic._Batches(tmp_path / "frames", "cpu")
    windows, states = map(torch.cat, zip(*map(batches, range(batches.steps_an_epoch)), strict=True))
    assert sorted(states.tolist()) == list(range(starts[-1]))
    owners = np.searchsorted(starts, states.numpy(), "right") - 1
    last = np.array(lengths)[owners, None] - 1
    frames = np.clip((states.numpy() - starts[owners])[:, None] + OFFSETS, 0, last)
    np.testing.assert_allclose(3 * windows[:, :, 0], frames - last / 2, atol=0.3)


def errors(recognize, speech):
    counts = [kaldialign.edit_distance(words, recognize(own).split()) for words, own in speech]
    return sum(own["total"] for own in counts) / sum(len(words) for words, _ in speech)


def test_the_network_recognises_new_speech_and_an_interrupted_run_ends_the_same(
    tmp_path, monkeypatch
):
    hmm, arpa = toy.trained()
    parts = [Statistics(np.stack(contexts(s), 1), moments(f).numpy()) for f, s in aligned()]
    tying = grow_tree(Statistics.pooled(parts), PHONES, 30)
    speech = [(fbank, tying[contexts(states)]) for fbank, states in aligned()]
    counts, plan = pack_frames(tmp_path / "frames", speech, 30), Plan([48, 48, 30], 4)
    whole = fit_dnn(tmp_path / "frames", counts, plan)
    network = Dnn({name: torch.from_numpy(own) for name, own in whole.items()})
    decode = Decoder(Graphs(hmm, toy.LEXICON).decoding(arpa, tying), toy.LEXICON, 0.3, 30)
    unseen = [toy.speak(seed)[:2] for seed in range(200, 220)]
    assert errors(lambda fbank: decode(network.scores(fbank)), unseen) < 0.05

    batch = acoustic._Batches.__call__

    def dying(self, step):
        if step == 9:
            raise KeyboardInterrupt
        return batch(self, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optimize, "_SECONDS_A_CHECKPOINT", 0)
        patch.setattr(acoustic._Batches, "__call__", dying)
        fit_dnn(tmp_path / "frames", counts, plan, tmp_path / "checkpoint")
    assert (tmp_path / "checkpoint").exists()
    np.testing.assert_equal(
        fit_dnn(tmp_path / "frames", counts, plan, tmp_path / "checkpoint"), whole
    )


def smeared(fbank, rt60):
    """Energy that decays exponentially, which is the method's own model of a room."""
    decay = 10 ** (-0.06 / rt60)
    return torch.tensor(
        np.log(signal.lfilter([1 - decay], [1, -decay], fbank.exp(), axis=0))
    ).float()


def test_adaptation_tells_rooms_apart_and_makes_their_speech_more_likely():
    hmm = toy.trained()[0]
    adapter = Adapter(hmm, count_neighbours((own for _, own in aligned()), len(hmm.stay)))
    chosen = {
        rt60: np.median(
            [RT60S[adapter.candidates.index(adapter(smeared(f, rt60)))] for f, _ in aligned()[:15]]
        )
        for rt60 in (0.01, 0.7)
    }
    assert chosen[0.01] <= 0.2 and chosen[0.7] >= 0.35
    right = {"dry": 0, "adapted": 0}
    for fbank, states in aligned()[:15]:
        heard = smeared(fbank, 0.7)
        for name, own in (("dry", hmm), ("adapted", adapter(heard).hmm)):
            right[name] += (own.scores(heard).argmax(1).numpy() // 3 == states // 3).sum()
    assert right["adapted"] > 1.1 * right["dry"]


def test_a_ctm_gives_each_word_its_own_phones():
    """`ab` is the start of `abc`, `cad` is said its second way, and a pause comes in between."""
    said = ["SIL", "a", "b", "c", "e", "d", "SIL", "a", "b", "c"]
    states = np.repeat([3 * toy.PHONES.index(p) + k for p in said for k in range(3)], 2)
    words, phones = ctm_lines("u", states, toy.PHONES, ["ab", "cad", "abc"], toy.LEXICON)
    assert words == "u 1 0.06 0.12 ab\nu 1 0.18 0.18 cad\nu 1 0.42 0.18 abc\n"
    assert [line.split()[4] for line in phones.splitlines()] == said
