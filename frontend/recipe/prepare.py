"""Stage 1: the corpus as cut sets at 16 kHz, with normalised text."""

import logging
from functools import partial

from lhotse.cut import Cut

from frontend.asr.text import morphemes, normalize
from frontend.corpora import jnas, public, recordings, synthetic
from frontend.corpora.common import Listed, Parts, speakers
from frontend.errors import FrontendError
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment
from frontend.signal import SAMPLING_RATE

log = logging.getLogger(__name__)


def _read(experiment: Experiment) -> Parts:
    config, root = experiment.config, experiment.config.corpus
    if root is None:
        if config.format != "jnas":
            raise FrontendError(
                "give the corpus with --corpus DIR; data/README.md says where to get it"
            )
        log.info("  no --corpus, so Open JTalk synthesises a small one in JNAS layout")
        root = experiment.folder(1) / "synthetic-jnas"
        synthetic.synthesize_jnas(
            root, config.synthetic_speakers, config.synthetic_sentences, experiment.workers
        )
        return jnas.prepare_jnas(root, synthetic.TEST_SET, "HS", "utf-8")
    match config.format:
        case "jnas":
            return jnas.prepare_jnas(
                root, config.jnas_test_set, config.jnas_microphone, config.encoding
            )
        case "librispeech":
            subsets = {
                part: getattr(config, f"librispeech_{part}") for part in ("train", "tune", "test")
            }
            return public.prepare_librispeech(root, subsets)
        case "commonvoice":
            return public.prepare_common_voice(root)
        case "an4":
            return public.prepare_an4(root)
        case "recordings":
            return recordings.prepare_recordings(root, experiment.folder(1) / "audio")


def words_of(text: str, config: Config) -> str:
    """Normalised text. Japanese is split into words, unless it comes with spaces as in JNAS."""
    unsegmented = config.language == "ja" and (
        config.format == "commonvoice" or len(text.split()) == 1
    )
    return morphemes(text) if unsegmented else normalize(text)


def _standard(config: Config, listed: Listed) -> list[Cut]:
    cut = listed.cut()
    cut.supervisions[0].text = words_of(listed.text, config)
    return [cut if cut.sampling_rate == SAMPLING_RATE else cut.resample(SAMPLING_RATE)]


def prepare(experiment: Experiment) -> None:
    parts, config = _read(experiment), experiment.config
    for part in ("train", config.evaluate):
        if not parts.get(part):
            raise FrontendError(f"{config.corpus}: there are no utterances for the {part} part")
    for part, listed in parts.items():
        if config.simulated:  # Segments stay together, so that their recording is read once.
            listed.sort(key=lambda own: own.id)
        cuts = experiment.make_cuts(1, part, partial(_standard, config), listed, 100)
        minutes, talkers = sum(cut.duration for cut in cuts) / 60, speakers(listed)
        log.info(
            "  %s: %d utterances, %d speakers, %.1f min", part, len(listed), len(talkers), minutes
        )
        if part != "train" and (shared := talkers & speakers(parts["train"])):
            log.warning("  %d speakers of %s are in training too", len(shared), part)
