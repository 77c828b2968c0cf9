"""The rows of the results table."""

import re
from dataclasses import dataclass
from typing import Literal

PROPOSED = "rtf-gain"
"""The paper's own method. By default the other rows are compared with it."""


@dataclass(frozen=True)
class Row:
    """`audio` goes through `method`, which is told the `theta` named here.

    The recipe's own recogniser is trained on the speech of the row `model`. With `adapted`, it is
    adapted to each utterance's reverberation as it decodes.
    """

    title: str
    model: str
    method: str = "none"
    theta: Literal["true", "zero", "unknown", "shuffled"] = "true"
    audio: Literal["dry", "microphone", "beam", "array"] = "beam"
    adapted: bool = False

    @property
    def label(self) -> str:
        """The title without the spaces that align it in a terminal."""
        return re.sub(r"^([A-G]\S*) +", r"\1: ", self.title)

    @property
    def short_title(self) -> str:
        """The paper's letter, if it has one."""
        return self.title.split()[0] if self.title[0].isupper() else self.title


ROWS = {
    "dry": Row("dry speech", "dry", audio="dry"),
    "microphone": Row("one microphone", "microphone", audio="microphone"),
    "none": Row("A   none", "none"),
    "dry-model": Row("dry recogniser", "dry"),
    "hmm-adaptation": Row("B   adapted HMM", "dry", adapted=True),
    "wavelet-extrema": Row(
        "C   wavelet extrema", "wavelet-extrema", "wavelet-extrema", audio="array"
    ),
    "lp-residual": Row("D   LP residual", "lp-residual", "lp-residual"),
    "equalization": Row("E   equalisation", PROPOSED, "equalization"),
    "rtf-filter": Row("F-a RTF filter", PROPOSED, "rtf-filter"),
    "rtf-gain": Row("F-b filter and gain", PROPOSED, "rtf-gain"),
    "true-response": Row("G   true response", PROPOSED, "true-response"),
    "frontal": Row("theta-0 weights", PROPOSED, "rtf-gain", "zero"),
    "pooled": Row("all-angle weights", PROPOSED, "rtf-gain", "unknown"),
    "shuffled": Row("shuffled theta", PROPOSED, "rtf-gain", "shuffled"),
    "learned": Row("default chain", "learned", "learned", audio="array"),
    "external": Row("external command", "external", "external", audio="array"),
}

HEADLINE = ("dry", "microphone", "none", "rtf-gain", "learned")
"""The rows that are decoded at every angle, whatever `detail_thetas` says."""
