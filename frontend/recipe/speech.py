"""Cuts as the HMM needs them: words, pronunciations and stored features."""

from functools import partial

import torch
from lhotse.cut import Cut
from lhotse.utils import compute_num_frames

from frontend.arrays import load_array
from frontend.asr.lexicon import Lexicon, make_lexicon, read_lexicon
from frontend.asr.train import Utterance
from frontend.errors import FrontendError
from frontend.interop.features import with_features
from frontend.recipe.config import Config
from frontend.recipe.experiment import Cuts, Experiment
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE


def extract_features(experiment: Experiment, stage: int, name: str, cuts: Cuts) -> Cuts:
    work = partial(with_features, experiment.folder(stage) / "fbank" / name)
    return experiment.make_batches(stage, name, work, cuts)


def features(cut: Cut) -> torch.Tensor:
    return torch.from_numpy(cut.load_features())


def utterance(cut: Cut) -> Utterance:
    frames = compute_num_frames(cut.duration, FRAME_SHIFT, SAMPLING_RATE)
    return Utterance(cut.id, cut.supervisions[0].text.split(), frames, partial(features, cut))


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


def frontal(cuts: Cuts) -> Cuts:
    chosen = cuts.filter(lambda cut: cut.supervisions[0].angle == 0)
    if not chosen:
        raise FrontendError("no training utterance has theta 0, which is the reference")
    return chosen


def first_microphone(cut: Cut, config: Config) -> Cut:
    if cut.num_channels == 1:
        return cut
    # A simulated recording has the microphones alone, whatever their device records.
    wired = config.array and not config.simulated
    channel = load_array(str(config.array)).channels(cut.num_channels)[0] if wired else 0
    return cut.with_channels(channel).with_id(cut.id)


def dry_sources(experiment: Experiment, part: str, cuts: Cuts) -> Cuts:
    """The corpus's utterances from which `cuts` were simulated."""

    def mono(cut: Cut) -> Cut:
        return cut.to_mono(mono_downmix=True).with_id(cut.id) if cut.num_channels > 1 else cut

    used = {cut.supervisions[0].utterance for cut in cuts}
    return experiment.cuts(1, part).filter(lambda cut: cut.id in used).map(mono)
