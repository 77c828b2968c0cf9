"""Viterbi search: on k2 where it is installed, and on kaldi-decoder otherwise."""

from dataclasses import dataclass
from importlib.util import find_spec

import kaldi_decoder
import kaldifst
import numpy as np
import torch

MAX_ACTIVE = 5000


@dataclass(frozen=True)
class BestPath:
    """The HMM state of each frame, and the words' indices."""

    states: np.ndarray
    words: list[int]


def _best_path(inputs: list[int], outputs: list[int]) -> BestPath:
    return BestPath(np.array([k - 1 for k in inputs if k > 0]), [k - 1 for k in outputs if k > 0])


class KaldiSearch:
    library = "kaldi-decoder"

    def __init__(self, graph: kaldifst.StdVectorFst) -> None:
        self._graph = graph

    def __call__(self, scores: torch.Tensor, beam: float) -> BestPath | None:
        """The best path for `(frame, state)` scores, or None if none in the `beam` ends."""
        options = kaldi_decoder.FasterDecoderOptions(beam=beam, max_active=MAX_ACTIVE)
        decoder = kaldi_decoder.FasterDecoder(self._graph, options)
        decoder.decode(kaldi_decoder.DecodableCtc(scores.numpy()))
        if not decoder.reached_final():
            return None
        _, inputs, outputs, _ = kaldifst.get_linear_symbol_sequence(decoder.get_best_path()[1])
        return _best_path(inputs, outputs)


class K2Search:
    library = "k2"

    def __init__(self, graph: kaldifst.StdVectorFst) -> None:
        import k2

        fsa = k2.Fsa.from_openfst(graph.to_str(show_weight_one=True), acceptor=False)
        # To k2, label 0 is a symbol that consumes a frame, so epsilons have to go.
        self._graph = k2.arc_sort(k2.connect(k2.remove_epsilon(k2.create_fsa_vec([fsa]))))

    def __call__(self, scores: torch.Tensor, beam: float) -> BestPath | None:
        import k2

        dense = k2.DenseFsaVec(
            torch.nn.functional.pad(scores, (1, 0))[None],
            torch.tensor([[0, 0, len(scores)]], dtype=torch.int32),
        )
        lattice = k2.intersect_dense_pruned(self._graph, dense, beam, 1.0, 20, MAX_ACTIVE)
        path = k2.shortest_path(lattice, use_double_scores=True)
        if path.num_arcs == 0:
            return None
        outputs = path.aux_labels
        outputs = outputs if isinstance(outputs, torch.Tensor) else outputs.values
        return _best_path(path.labels.tolist(), outputs.tolist())


# A mere folder named k2, such as a checkout of its source, has a spec but no origin.
_HAS_K2 = getattr(find_spec("k2"), "origin", None) is not None
Search: type[K2Search] | type[KaldiSearch] = K2Search if _HAS_K2 else KaldiSearch
