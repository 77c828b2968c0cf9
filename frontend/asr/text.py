"""The form in which transcripts are compared, and Japanese words and readings."""

import re
import unicodedata

_JAPANESE = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")


def normalize(text: str) -> str:
    """NFKC, folded case and no punctuation, except for an apostrophe inside a word."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    text = "".join(" " if c != "'" and unicodedata.category(c)[0] == "P" else c for c in text)
    return " ".join(word.strip("'") for word in text.split() if word.strip("'"))


def is_japanese(text: str) -> bool:
    return _JAPANESE.search(text) is not None


def morphemes(text: str) -> str:
    """Normalised Japanese text with a space between words, however it was spaced before."""
    import pyopenjtalk

    joined = "".join(normalize(text).split())
    words = pyopenjtalk.run_frontend(joined) if joined else []
    return normalize(" ".join(word["string"] for word in words))


def kana(text: str) -> str:
    """The reading of Japanese text, so that a choice of spelling is not counted as an error."""
    import pyopenjtalk

    joined = "".join(normalize(text).split())
    return normalize(str(pyopenjtalk.g2p(joined, kana=True))).replace("'", "") if joined else ""
