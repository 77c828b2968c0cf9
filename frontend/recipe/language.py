"""The lexicon and language model that the recipe's own recognisers decode with."""

import logging
from collections import Counter

from lhotse.cut import Cut

from frontend.asr.lexicon import Lexicon, make_lexicon, read_lexicon
from frontend.asr.ngram import estimate_arpa, read_arpa
from frontend.errors import FrontendError
from frontend.files import read_lines
from frontend.recipe.experiment import Experiment
from frontend.recipe.prepare import words_of
from frontend.recipe.repeatable import Repeatable
from frontend.recipe.speech import given_lexicon

log = logging.getLogger(__name__)


def _text(cut: Cut) -> str:
    return cut.supervisions[0].text


def _sentences(experiment: Experiment) -> Repeatable[list[str]]:
    """The user's text or else the training transcripts, less any sentence that will be tested."""
    config, texts = experiment.config, experiment.cuts(1, "train").map(_text)
    if path := config.lm_text:
        lines = [words_of(line, config) for _, line in read_lines(path, config.encoding)]
        texts = Repeatable(lambda: lines)
    tested = {_text(cut).replace(" ", "") for cut in experiment.cuts(1, config.evaluate)}

    def unseen(text: str) -> bool:
        return bool(text) and text.replace(" ", "") not in tested

    counts = Counter(map(unseen, texts))
    log.info(
        "  the language model has %d sentences; %d more are test text or blank",
        counts[True],
        counts[False],
    )
    if not counts[True]:
        raise FrontendError(
            "the language model has no sentence that is not tested too: give lm_text or arpa"
        )
    return texts.filter(unseen).map(str.split)


def language_model(experiment: Experiment) -> tuple[Lexicon, str]:
    """The words that the HMM's phones can say, and the text of an ARPA model of them."""
    config = experiment.config
    if config.arpa:
        arpa, words = read_arpa(config.arpa, config.encoding)
    else:
        sentences = _sentences(experiment)
        words = [word for word, _ in Counter(w for s in sentences for w in s).most_common()]
    trained = read_lexicon(experiment.folder(4) / "lexicon.txt")
    phones = {phone for variants in trained.values() for own in variants for phone in own}
    known = given_lexicon(config) or make_lexicon(words, config.language)
    sayable = {
        word: [own for own in variants if phones.issuperset(own)]
        for word, variants in known.items()
    }
    chosen = [
        word
        for word in dict.fromkeys([*words, *([] if config.arpa else known)])
        if sayable.get(word)
    ]
    if not chosen:
        raise FrontendError(f"{config.arpa or config.lm_text}: none of its words is in the lexicon")
    lexicon = {word: sayable[word] for word in chosen[: None if config.arpa else config.vocabulary]}
    log.info("  the vocabulary has %d words", len(lexicon))
    return lexicon, arpa if config.arpa else estimate_arpa(sentences, lexicon, config.lm_order)
