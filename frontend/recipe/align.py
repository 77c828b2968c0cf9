"""Stage 4: train the GMM-HMMs from a flat start, and Viterbi-align the training speech."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import kaldiio
import numpy as np
from lhotse.cut import Cut

from frontend.asr.ctm import ctm_lines
from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import Lexicon, write_lexicon
from frontend.asr.recognizer import Aligner
from frontend.asr.search import Search
from frontend.asr.train import train_hmm
from frontend.parallel import batches, parallel_map
from frontend.recipe.experiment import Cuts, Experiment
from frontend.recipe.speech import (
    dry_sources,
    extract_features,
    features,
    frontal,
    training_lexicon,
    utterance,
)

log = logging.getLogger(__name__)

ADAPTATION_ITERATIONS = 6


def trained_hmm(
    experiment: Experiment, path: Path, cuts: Cuts, lexicon: Lexicon, start: Hmm | None
) -> Hmm:
    """From a flat start, or by adapting `start`. One that is already at `path` is kept."""
    if not path.exists():
        config = experiment.config
        iterations = ADAPTATION_ITERATIONS if start else config.hmm_iterations
        train_hmm(
            cuts.map(utterance),
            lexicon,
            iterations,
            config.hmm_components,
            experiment.workers,
            start,
        ).save(path)
    return Hmm.load(path)


def _align(
    hmm: Hmm, lexicon: Lexicon, cuts: Sequence[Cut]
) -> dict[str, tuple[np.ndarray, str, str] | None]:
    words = {cut.id: cut.supervisions[0].text.split() for cut in cuts}
    aligner = Aligner(hmm, {word: lexicon[word] for own in words.values() for word in own})
    found = {cut.id: aligner(features(cut), words[cut.id]) for cut in cuts}
    return {
        key: None if own is None else (own, *ctm_lines(key, own, hmm.phones, words[key], lexicon))
        for key, own in found.items()
    }


def _write_alignments(
    experiment: Experiment, prefix: str, hmm: Hmm, lexicon: Lexicon, cuts: Cuts
) -> None:
    folder, work = experiment.folder(4), partial(_align, hmm, lexicon)
    with (
        (folder / f"{prefix}states.ark").open("wb") as archive,
        (folder / f"{prefix}words.ctm").open("w", encoding="utf-8") as words,
        (folder / f"{prefix}phones.ctm").open("w", encoding="utf-8") as phones,
    ):
        for found in parallel_map(work, batches(cuts, 32), experiment.workers, "alignment"):
            for key, own in found.items():
                if own is None:
                    log.warning("  %s cannot be aligned, and is left out of training", key)
                else:
                    kaldiio.save_ark(archive, {key: own[0].astype(np.int32)})
                    words.write(own[1])
                    phones.write(own[2])


def align(experiment: Experiment) -> None:
    """The HMM for fitting is that of beamformed speech at theta 0. A dry one, if any, seeds it."""
    log.info("  searching with %s", Search.library)
    folder, lexicon = experiment.folder(4), training_lexicon(experiment)
    write_lexicon(folder / "lexicon.txt", lexicon)
    cuts, seed = extract_features(experiment, 4, "train", experiment.cuts(3, "train")), None
    if experiment.config.simulated:
        dry = extract_features(experiment, 4, "dry", dry_sources(experiment, "train", cuts))
        seed = trained_hmm(experiment, folder / "dry.safetensors", dry, lexicon, None)
        _write_alignments(experiment, "dry-", seed, lexicon, dry)
    hmm = trained_hmm(experiment, folder / "reverberant.safetensors", frontal(cuts), lexicon, seed)
    _write_alignments(experiment, "", hmm, lexicon, cuts)
