"""JNAS, the Japanese Newspaper Article Sentences corpus of the Acoustical Society of Japan."""

import logging
import re
import unicodedata
from pathlib import Path

from lhotse.cut import Cut

from frontend.asr.text import normalize
from frontend.corpora.common import Parts, hold_out, speakers, utterance_cut
from frontend.errors import FrontendError
from frontend.files import read_table

log = logging.getLogger(__name__)

_ID = re.compile(r"N(\w+)\d{3}|B(\w+)[A-J]\d{2}")


def _transcripts(folder: Path, encoding: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for path in sorted(folder.rglob("[!.]*_KAN.txt")):
        try:
            table = read_table(path, encoding)
        except FrontendError as error:
            if not isinstance(error.__cause__, UnicodeError):
                raise
            raise FrontendError(f"{error}; try --encoding euc-jp, cp932 or utf-8") from error
        texts |= {unicodedata.normalize("NFKC", key): text for key, (_, text) in table.items()}
    return texts


def _cuts(waves: Path, transcription: Path, encoding: str) -> list[Cut]:
    texts = _transcripts(transcription, encoding)
    paths = [path for path in sorted(waves.rglob("[!.]*")) if path.suffix.lower() == ".wav"]
    cuts = {}
    for path in paths:
        identifier = re.sub("_(HS|DT)$", "", path.stem)
        match = _ID.fullmatch(identifier)
        if not match or identifier not in texts:
            log.warning("%s has no transcript in %s, and is left out", path, transcription)
        elif identifier not in cuts or path.stem.endswith("_HS"):
            cuts[identifier] = utterance_cut(
                identifier, path, texts[identifier], match[1] or match[2]
            )
    if not cuts:
        raise FrontendError(f"{waves}: no WAV file here has a transcript in {transcription}")
    return list(cuts.values())


def _sentence(cut: Cut) -> str:
    return normalize(cut.supervisions[0].text).replace(" ", "")


def prepare_jnas(root: Path, test_set: str, microphone: str, encoding: str) -> Parts:
    """No two parts share a speaker, and nobody in training reads a sentence of another part."""
    official = root / "DOCS" / "Test_set" / test_set
    if not official.is_dir():
        raise FrontendError(f"{official}: no such test set; is {root} a JNAS tree?")
    test = _cuts(official / "WAVES", official / "Transcription" / "KANJI", encoding)
    rest = _cuts(root / f"WAVES_{microphone}", root / "Transcription" / "KANJI", encoding)
    test_speakers, test_sentences = speakers(test), set(map(_sentence, test))
    rest = [
        cut
        for cut in rest
        if cut.supervisions[0].speaker not in test_speakers and _sentence(cut) not in test_sentences
    ]
    train, tune = hold_out(rest, max(1, len(speakers(rest)) // 25))
    # Everyone reads some of the 503 balanced sentences, so tuning on them would empty training's.
    tune = [cut for cut in tune if cut.id.startswith("N")]
    tune_sentences = set(map(_sentence, tune))
    return {
        "train": [c for c in train if _sentence(c) not in tune_sentences],
        "tune": tune,
        "test": test,
    }
