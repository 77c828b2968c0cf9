"""JNAS, the Japanese Newspaper Article Sentences corpus of the Acoustical Society of Japan."""

import logging
import re
import unicodedata
from pathlib import Path

from frontend.asr.text import normalize
from frontend.corpora.common import Listed, Parts, hold_out, speakers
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


def _listed(waves: Path, transcription: Path, encoding: str) -> list[Listed]:
    texts = _transcripts(transcription, encoding)
    found = {}
    for name in sorted(str(p) for p in waves.rglob("[!.]*") if p.suffix.lower() == ".wav"):
        path = Path(name)
        identifier = re.sub("_(HS|DT)$", "", path.stem)
        match = _ID.fullmatch(identifier)
        if not match or not texts.get(identifier):
            log.warning("%s has no transcript in %s, and is left out", path, transcription)
        elif identifier not in found or path.stem.endswith("_HS"):
            found[identifier] = Listed(identifier, name, texts[identifier], match[1] or match[2])
    if not found:
        raise FrontendError(f"{waves}: no WAV file here has a transcript in {transcription}")
    return list(found.values())


def _sentence(utterance: Listed) -> str:
    return normalize(utterance.text).replace(" ", "")


def prepare_jnas(root: Path, test_set: str, microphone: str, encoding: str) -> Parts:
    """No two parts share a speaker, and nobody in training reads a sentence of another part."""
    official = root / "DOCS" / "Test_set" / test_set
    if not official.is_dir():
        raise FrontendError(f"{official}: no such test set; is {root} a JNAS tree?")
    test = _listed(official / "WAVES", official / "Transcription" / "KANJI", encoding)
    rest = _listed(root / f"WAVES_{microphone}", root / "Transcription" / "KANJI", encoding)
    test_speakers, test_sentences = speakers(test), set(map(_sentence, test))
    rest = [
        own
        for own in rest
        if own.speaker not in test_speakers and _sentence(own) not in test_sentences
    ]
    train, tune = hold_out(rest, max(1, len(speakers(rest)) // 25))
    # Everyone reads some of the 503 balanced sentences, so tuning on them would empty training's.
    tune = [own for own in tune if own.id.startswith("N")]
    tune_sentences = set(map(_sentence, tune))
    return {
        "train": [own for own in train if _sentence(own) not in tune_sentences],
        "tune": tune,
        "test": test,
    }
