"""The form in which transcripts are compared, and Japanese words and readings."""

import re
import unicodedata

_JAPANESE = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")


class _Punctuation(dict[int, int]):
    """For `str.translate`, which then makes spaces of it. Each character is looked up once."""

    def __missing__(self, code: int) -> int:
        spaced = chr(code) != "'" and unicodedata.category(chr(code))[0] == "P"
        return self.setdefault(code, ord(" ") if spaced else code)


_PUNCTUATION = _Punctuation({0x2019: ord("'")})


def normalize(text: str) -> str:
    """NFKC, folded case and no punctuation, except for an apostrophe inside a word."""
    words = unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION).split()
    return " ".join(filter(None, [word.strip("'") for word in words]))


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
