"""The aligned training speech that stage 5 fits on, by angle."""

import bisect
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
from lhotse import SupervisionSegment
from lhotse.cut import Cut

from frontend.asr.features import Mfcc
from frontend.asr.hmm import Mixtures
from frontend.errors import FrontendError
from frontend.recipe.experiment import Cuts, Experiment
from frontend.recipe.kaldi_model import KaldiModel
from frontend.recipe.repeatable import Repeatable
from frontend.recipe.speech import frontal
from frontend.seeds import random_source

Aligned = Sequence[tuple[Cut, np.ndarray]]


def _labels(cuts: Cuts) -> Repeatable[SupervisionSegment]:
    return cuts.map(lambda cut: cut.supervisions[0])


def angle_groups(
    cuts: Cuts, states: Callable[[Cut], np.ndarray], limit: int
) -> dict[float, Aligned]:
    """Up to `limit` cuts for each angle. Takes recorded at the most angles come first."""
    frontal(cuts)
    takes = Counter(take for take, _ in {(own.utterance, own.angle) for own in _labels(cuts)})

    def rank(cut: Cut) -> tuple[int, float]:
        take = cut.supervisions[0].utterance
        return -takes[take], random_source(take).random()

    best: dict[float, list[tuple[tuple[int, float], Cut]]] = {}
    for cut in cuts:
        group = best.setdefault(cut.supervisions[0].angle, [])
        bisect.insort(group, (rank(cut), cut), key=lambda pair: pair[0])
        del group[limit:]
    return {angle: [(cut, states(cut)) for _, cut in best[angle]] for angle in sorted(best)}


def kaldi_groups(experiment: Experiment, cuts: Cuts) -> tuple[dict[float, Aligned], Mixtures, Mfcc]:
    """The same by the alignments of the user's Kaldi model, with that model."""
    config, angles = experiment.config, {own.angle for own in _labels(cuts)}
    assert config.kaldi_model and config.kaldi_mfcc
    with tempfile.TemporaryDirectory(dir=experiment.folder(5)) as scratch:
        model = KaldiModel.read(config.kaldi_model, config.kaldi_mfcc, Path(scratch, "pdfs.ark"))
        cuts = cuts.filter(model.key)
        if missing := angles - {own.angle for own in _labels(cuts)}:
            raise FrontendError(
                f"{config.kaldi_model}: no utterance at theta {min(missing):g} has an alignment "
                f"there; its ids are like {next(iter(model.alignments), '')!r}"
            )
        return angle_groups(cuts, model.states, config.fit_utterances), model.mixtures, model.mfcc


def mixture(groups: list[Aligned]) -> Aligned:
    """The angles in turn, each starting from another sentence."""
    turned = [[*group[k:], *group[:k]] for k, group in enumerate(groups)]
    return [item for row in zip_longest(*turned) for item in row if item is not None]
