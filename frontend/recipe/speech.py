"""Cuts as the HMM needs them: words, pronunciations and stored features."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from lhotse import Fbank, FbankConfig, NumpyFilesWriter
from lhotse.cut import Cut
from lhotse.utils import compute_num_frames

from frontend.asr.lexicon import Lexicon, make_lexicon, read_lexicon
from frontend.asr.train import Utterance, usable
from frontend.errors import FrontendError
from frontend.files import file_name
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.signal.bands import MEL_BINS
from frontend.signal.fbank import fbank


class _KaldiFbank(Fbank):
    """Lhotse's bookkeeping, with Kaldi's scale and frequency range."""

    def extract(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        return fbank(torch.from_numpy(samples)).numpy()


def with_features(folder: Path, cut: Cut) -> list[Cut]:
    storage = NumpyFilesWriter(folder)
    named = cut.with_id(file_name(cut.id))
    stored = named.compute_and_store_features(
        _KaldiFbank(FbankConfig(num_filters=MEL_BINS)), storage
    )
    return [stored.with_id(cut.id)]


def extract_features(experiment: Experiment, stage: int, name: str, cuts: list[Cut]) -> list[Cut]:
    work = partial(with_features, experiment.folder(stage) / "fbank" / name)
    return experiment.make_cuts(stage, name, work, cuts)


def features(cut: Cut) -> torch.Tensor:
    return torch.from_numpy(cut.load_features())


def utterance(cut: Cut) -> Utterance:
    frames = compute_num_frames(cut.duration, FRAME_SHIFT, SAMPLING_RATE)
    return Utterance(cut.id, cut.supervisions[0].text.split(), frames, partial(features, cut))


def alignable(cuts: list[Cut], lexicon: Lexicon) -> list[Cut]:
    kept = {u.id for u in usable([utterance(cut) for cut in cuts], lexicon)}
    return [cut for cut in cuts if cut.id in kept]


def given_lexicon(config: Config) -> Lexicon | None:
    """The user's lexicon, or AN4's own."""
    if config.lexicon:
        return read_lexicon(config.lexicon, config.encoding)
    if config.format == "an4" and config.corpus:
        return read_lexicon(config.corpus / "etc" / "an4.dic")
    return None


def training_lexicon(experiment: Experiment) -> Lexicon:
    config = experiment.config
    words = {
        word for cut in experiment.cuts(1, "train") for word in cut.supervisions[0].text.split()
    }
    return given_lexicon(config) or make_lexicon(sorted(words), config.language)


def frontal(cuts: list[Cut]) -> list[Cut]:
    chosen = [cut for cut in cuts if cut.supervisions[0].angle == 0]
    if not chosen:
        raise FrontendError("no training utterance has theta 0, which is the reference")
    return chosen


def dry_sources(experiment: Experiment, part: str, cuts: list[Cut]) -> list[Cut]:
    """The corpus's utterances from which `cuts` were simulated."""
    used = {cut.supervisions[0].utterance for cut in cuts}
    return [
        cut.to_mono(mono_downmix=True).with_id(cut.id) if cut.num_channels > 1 else cut
        for cut in experiment.cuts(1, part)
        if cut.id in used
    ]
