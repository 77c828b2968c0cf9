"""Stage 7: recognise each row, with the recipe's own HMM or a pretrained model."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from lhotse.cut import Cut

from frontend.asr.hmm import Hmm
from frontend.asr.lexicon import read_lexicon, write_lexicon
from frontend.asr.pretrained import Hypothesis, Pretrained
from frontend.asr.recognizer import Decoder
from frontend.errors import FrontendError
from frontend.files import read_text, write_text
from frontend.interop.kaldi import write_table
from frontend.recipe.align import trained_hmm
from frontend.recipe.enhance import table_rows
from frontend.recipe.experiment import Experiment
from frontend.recipe.language import language_model
from frontend.recipe.rows import HEADLINE, Row
from frontend.recipe.speech import features

Recognizer = Callable[[Cut], Hypothesis]


@lru_cache(maxsize=1)
def _decoder(hmm: Path, folder: Path, acoustic_scale: float, beam: float) -> Decoder:
    lexicon, arpa = read_lexicon(folder / "lexicon.txt"), read_text(folder / "lm.arpa")
    return Decoder(Hmm.load(hmm), lexicon, arpa, acoustic_scale, beam)


def _with_hmm(experiment: Experiment, hmm: Path, cut: Cut) -> Hypothesis:
    config = experiment.config
    return Hypothesis(
        _decoder(hmm, experiment.folder(7), config.acoustic_scale, config.beam)(features(cut))
    )


def _with_pretrained(model: Pretrained, cut: Cut) -> Hypothesis:
    return model(cut.load_audio())


def _matched_hmm(experiment: Experiment, row: Row) -> Path:
    """Each row gets the HMM of its own kind of speech at theta 0: dry, reverberant or enhanced."""
    source = experiment.folder(4)
    reverberant, enhanced = (
        source / "reverberant.safetensors",
        experiment.folder(7) / f"{row.training}.safetensors",
    )
    if row.method == "none":
        return source / "dry.safetensors" if row.audio == "dry" else reverberant
    lexicon = read_lexicon(source / "lexicon.txt")
    trained_hmm(
        experiment, enhanced, experiment.cuts(6, row.training), lexicon, Hmm.load(reverberant)
    )
    return enhanced


def _decode(recognize: Recognizer, cut: Cut) -> list[Cut]:
    hypothesis, labels = recognize(cut), cut.supervisions[0]
    labels.custom = (labels.custom or {}) | {
        "hypothesis": hypothesis.text,
        "runaway": hypothesis.runaway,
    }
    return [cut]


def decode(experiment: Experiment) -> None:
    config, folder = experiment.config, experiment.folder(7)
    if config.recognizer == "hmm":
        lexicon, arpa = language_model(experiment)
        write_lexicon(folder / "lexicon.txt", lexicon)
        write_text(folder / "lm.arpa", arpa)
    for name, row in table_rows(config).items():
        recognize: Recognizer
        if config.recognizer == "hmm":
            recognize = partial(_with_hmm, experiment, _matched_hmm(experiment, row))
        else:
            model = Pretrained(
                config.recognizer, config.language, config.cache or experiment.root / "cache"
            )
            recognize = partial(_with_pretrained, model)
        cuts = experiment.cuts(6, name)
        if config.detail_thetas and name not in HEADLINE:
            cuts = [cut for cut in cuts if cut.supervisions[0].angle in config.detail_thetas]
        if not cuts:
            raise FrontendError("no test utterance has one of the detail_thetas")
        cuts = experiment.make_cuts(7, name, partial(_decode, recognize), cuts, 10)
        write_table(
            folder / f"{name}.hyp",
            {c.id: " ".join(c.supervisions[0].hypothesis.split()) for c in cuts},
        )
    test = {cut.id: cut.supervisions[0] for cut in experiment.cuts(3, "test")}
    write_table(folder / "text", {key: labels.text for key, labels in test.items()})
    write_table(folder / "utt2theta", {key: f"{labels.angle:g}" for key, labels in test.items()})
