"""Search graphs from HMM states to words, built with kaldifst.

An input label is a state's index plus 1; an output label is a word's index plus 1.
"""

import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import kaldifst
import numpy as np

from frontend.asr.hmm import STATES_PER_PHONE, Hmm
from frontend.asr.lexicon import SILENCE, Lexicon
from frontend.asr.ngram import END, START
from frontend.errors import check_status

TRANSITION_SCALE = 0.3
_SILENCE_COST = -math.log(0.5)
_BACK_OFF = "#0"

Arc = tuple[int, int, int, int, float]


def _compile(arcs: Iterable[Arc], final: int) -> kaldifst.StdVectorFst:
    """Arcs are `(from, to, input, output, cost)`; the first one leaves the start state."""
    text = "".join("{} {} {} {} {}\n".format(*arc) for arc in arcs)
    fst = kaldifst.compile(f"{text}{final}\n")
    kaldifst.arcsort(fst, "olabel")
    return fst


def _compose(left: kaldifst.StdVectorFst, right: kaldifst.StdVectorFst) -> kaldifst.StdVectorFst:
    result = kaldifst.StdVectorFst(kaldifst.compose(left, right))
    kaldifst.arcsort(result, "olabel")
    return result


def _optimized(graph: kaldifst.StdVectorFst) -> kaldifst.StdVectorFst:
    kaldifst.determinize_star(graph, use_log=True)
    kaldifst.minimize_encoded(graph)
    kaldifst.arcsort(graph, "ilabel")
    return graph


def _topology(units: np.ndarray, stay: np.ndarray, marks: range) -> kaldifst.StdVectorFst:
    """H: row k of `units` has the states of label k + 1. It swallows the labels in `marks`."""
    arcs: list[Arc] = [(0, 0, 0, label, 0) for label in marks]
    for label, nodes in enumerate((units + 1).tolist(), start=1):
        for node, following in zip(nodes, [*nodes[1:], 0], strict=True):
            for end, chance in ((node, stay[node - 1]), (following, 1 - stay[node - 1])):
                cost = -TRANSITION_SCALE * math.log(chance)
                arcs.append((node, end, node, 0, cost))
                if node == nodes[0]:
                    arcs.append((0, end, node, label, cost))
    return _compile(arcs, 0)


def _disambiguated(lexicon: Lexicon, phones: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Phone labels of each pronunciation, with a label past the phones if it is not unique.

    The first label past the phones belongs to the language model's back-off arcs.
    """
    entries = [("", (SILENCE,)), *((word, p) for word in sorted(lexicon) for p in lexicon[word])]
    uses = Counter(p for _, p in entries)
    prefixes = {p[:n] for p in uses for n in range(1, len(p))}
    label = {phone: k + 1 for k, phone in enumerate(phones)}
    seen: Counter[tuple[str, ...]] = Counter()
    result = []
    for word, pronunciation in entries:
        labels = [label[phone] for phone in pronunciation]
        if uses[pronunciation] > 1 or pronunciation in prefixes:
            seen[pronunciation] += 1
            labels.append(len(phones) + 1 + seen[pronunciation])
        result.append((word, labels))
    return result


class Graphs:
    """Builds the alignment and decoding graphs of one HMM and lexicon."""

    def __init__(self, hmm: Hmm, lexicon: Lexicon) -> None:
        words = sorted(lexicon)
        self._labels = {word: k + 1 for k, word in enumerate([*words, _BACK_OFF, START, END])}
        entries = _disambiguated(lexicon, hmm.phones)
        self._lexicon = self._lexicon_fst(entries, back_off=len(hmm.phones) + 1)
        last_label = max(len(hmm.phones) + 1, *(labels[-1] for _, labels in entries))
        self._marks = range(len(hmm.phones) + 1, last_label + 1)
        self._stay = hmm.stay.numpy()
        states = np.arange(len(self._stay)).reshape(-1, STATES_PER_PHONE)
        self._topology = _topology(states, self._stay, self._marks)

    def _lexicon_fst(
        self, entries: list[tuple[str, list[int]]], back_off: int
    ) -> kaldifst.StdVectorFst:
        """L, with optional silence before, between and after the words."""
        start, loop, pause, free = 0, 1, 2, 3
        arcs: list[Arc] = [(start, end, 0, 0, _SILENCE_COST) for end in (loop, pause)]
        arcs.append((loop, loop, back_off, self._labels[_BACK_OFF], 0))
        for word, labels in entries:
            state, output = (loop, self._labels[word]) if word else (pause, 0)
            for label in labels[:-1]:
                arcs.append((state, free, label, output, 0))
                state, output, free = free, 0, free + 1
            ends = ((loop, _SILENCE_COST), (pause, _SILENCE_COST)) if word else ((loop, 0),)
            arcs.extend((state, end, labels[-1], output, cost) for end, cost in ends)
        return _compile(arcs, loop)

    def alignment(self, words: Sequence[str]) -> kaldifst.StdVectorFst:
        transcript = kaldifst.make_linear_acceptor([self._labels[word] for word in words])
        return _compose(self._topology, _compose(self._lexicon, transcript))

    def _in_context(self, graph: kaldifst.StdVectorFst, tying: np.ndarray) -> kaldifst.StdVectorFst:
        """Paths with the same tied states are merged before the self-loops are added.

        Silence stands in for the missing neighbour at either end.
        """
        graph, windows = kaldifst.compose_context(list(self._marks), 3, 1, graph)
        stay = np.zeros(tying.max() + 1)
        stay[tying] = self._stay.reshape(-1, 1, STATES_PER_PHONE)
        mark, nodes = len(stay) + 1, 0
        arcs: list[Arc] = []
        for label, window in enumerate(windows):
            if len(window) == 1:
                arcs.append((0, 0, mark, label, 0))
                mark += 1
            elif window:
                first, second, third = tying[tuple(max(own - 1, 0) for own in window)] + 1
                arcs.append((0, nodes + 1, first, label, 0))
                arcs += [(nodes + 1, nodes + 2, second, 0, 0), (nodes + 2, 0, third, 0, 0)]
                nodes += 2
        kaldifst.arcsort(graph, "ilabel")
        graph = _optimized(_compose(_compile(arcs, 0), graph))
        loops = _topology(np.arange(len(stay))[:, None], stay, range(len(stay) + 1, mark))
        return _compose(loops, graph)

    def decoding(self, arpa: str, tying: np.ndarray | None = None) -> kaldifst.StdVectorFst:
        """HLG from the text of an ARPA model, or with a `tree`'s `tying` HCLG.

        N-grams of words outside the lexicon are dropped.
        """
        with tempfile.TemporaryDirectory() as folder:
            model, symbols = Path(folder, "lm.arpa"), Path(folder, "words.txt")
            model.write_text(arpa, encoding="utf-8")
            table = "".join(f"{word} {label}\n" for word, label in self._labels.items())
            symbols.write_text(f"<eps> 0\n{table}", encoding="utf-8")
            # In a process of its own, because kaldilm aborts on a malformed file.
            options = [
                f"--disambig-symbol={_BACK_OFF}",
                f"--read-symbol-table={symbols}",
                str(model),
            ]
            result = subprocess.run(
                [sys.executable, "-P", "-m", "kaldilm", *options], capture_output=True
            )
        check_status(
            "the language model is not a valid ARPA file: kaldilm", result.returncode, result.stderr
        )
        graph = _optimized(_compose(self._lexicon, kaldifst.compile(result.stdout.decode())))
        return _compose(self._topology, graph) if tying is None else self._in_context(graph, tying)
