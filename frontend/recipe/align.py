"""Stage 4: train the GMM-HMMs from a flat start, and Viterbi-align the training speech."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import kaldiio
import numpy as np
from lhotse.cut import Cut

from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import Lexicon, write_lexicon
from frontend.asr.recognizer import Aligner
from frontend.asr.search import Search
from frontend.asr.train import train_hmm
from frontend.parallel import batches, parallel_map
from frontend.recipe.experiment import Experiment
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
    experiment: Experiment, path: Path, cuts: list[Cut], lexicon: Lexicon, start: Hmm | None
) -> Hmm:
    """From a flat start, or by adapting `start`. One that is already at `path` is kept."""
    if not path.exists():
        config = experiment.config
        iterations = ADAPTATION_ITERATIONS if start else config.hmm_iterations
        utterances = [utterance(cut) for cut in cuts]
        train_hmm(
            utterances, lexicon, iterations, config.hmm_components, experiment.jobs, start
        ).save(path)
    return Hmm.load(path)


def _align(hmm: Hmm, lexicon: Lexicon, cuts: Sequence[Cut]) -> dict[str, np.ndarray | None]:
    words = {cut.id: cut.supervisions[0].text.split() for cut in cuts}
    aligner = Aligner(hmm, {word: lexicon[word] for own in words.values() for word in own})
    return {cut.id: aligner(features(cut), words[cut.id]) for cut in cuts}


def align(experiment: Experiment) -> None:
    """The HMM for fitting is that of beamformed speech at theta 0. A dry one, if any, seeds it."""
    log.info("  searching with %s", Search.library)
    folder, lexicon = experiment.folder(4), training_lexicon(experiment)
    write_lexicon(folder / "lexicon.txt", lexicon)
    cuts, seed = extract_features(experiment, 4, "train", experiment.cuts(3, "train")), None
    if experiment.config.simulated:
        dry = extract_features(experiment, 4, "dry", dry_sources(experiment, "train", cuts))
        seed = trained_hmm(experiment, folder / "dry.safetensors", dry, lexicon, None)
    hmm = trained_hmm(experiment, folder / "reverberant.safetensors", frontal(cuts), lexicon, seed)
    with (folder / "states.ark").open("wb") as archive:
        for found in parallel_map(
            partial(_align, hmm, lexicon), batches(cuts, 32), experiment.jobs, "alignment"
        ):
            for key, states in found.items():
                if states is None:
                    log.warning("  %s cannot be aligned, and is left out of fitting", key)
                else:
                    kaldiio.save_ark(archive, {key: states.astype(np.int32)})
