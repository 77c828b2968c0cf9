"""Alignment and decoding on any model's scores."""

from collections.abc import Sequence

import kaldifst
import numpy as np
import torch

from frontend.asr.graphs import Graphs
from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import Lexicon
from frontend.asr.search import BestPath, K2Search, KaldiSearch, Search

ALIGNMENT_SCALE = 0.3


def _search(search: K2Search | KaldiSearch, scores: torch.Tensor, beam: float) -> BestPath | None:
    """As Kaldi does, try again with a wider beam if no path gets to the end."""
    return search(scores, beam) or search(scores, 10 * beam)


class Aligner:
    def __init__(self, hmm: Hmm, lexicon: Lexicon) -> None:
        self._hmm, self._graphs = hmm, Graphs(hmm, lexicon)

    def __call__(self, fbank: torch.Tensor, words: Sequence[str]) -> np.ndarray | None:
        """Each frame's state, or None if the words do not fit in the frames."""
        scores = ALIGNMENT_SCALE * self._hmm.scores(fbank)
        path = _search(Search(self._graphs.alignment(words)), scores, beam=60)
        return path.states if path else None


class Decoder:
    """`graph` is from `Graphs.decoding`. `acoustic_scale` is the inverse of the LM's weight."""

    def __init__(
        self, graph: kaldifst.StdVectorFst, lexicon: Lexicon, acoustic_scale: float, beam: float
    ) -> None:
        self._search, self._words = Search(graph), sorted(lexicon)
        self._scale, self._beam = acoustic_scale, beam

    def path(self, scores: torch.Tensor) -> BestPath | None:
        """For `(frame, state)` log likelihoods."""
        return _search(self._search, self._scale * scores, self._beam)

    def __call__(self, scores: torch.Tensor) -> str:
        path = self.path(scores)
        return " ".join(self._words[k] for k in path.words) if path else ""
