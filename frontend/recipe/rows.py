"""The rows of the results table."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Row:
    """`audio` goes through `method`, which is told the `theta` named here."""

    title: str
    method: str = "none"
    theta: Literal["true", "zero", "unknown", "shuffled"] = "true"
    audio: Literal["dry", "microphone", "beam", "array"] = "beam"

    @property
    def training(self) -> str:
        """The name of stage 6's frontal training speech that is most like this row's."""
        return "train-chain" if self.audio == "array" else "train"


ROWS = {
    "dry": Row("dry speech", audio="dry"),
    "microphone": Row("one microphone", audio="microphone"),
    "none": Row("A   none"),
    "equalization": Row("E   equalisation", "equalization"),
    "rtf-filter": Row("F-a RTF filter", "rtf-filter"),
    "rtf-gain": Row("F-b filter and gain", "rtf-gain"),
    "true-response": Row("G   true response", "true-response"),
    "frontal": Row("theta-0 weights", "rtf-gain", "zero"),
    "pooled": Row("all-angle weights", "rtf-gain", "unknown"),
    "shuffled": Row("shuffled theta", "rtf-gain", "shuffled"),
    "learned": Row("default chain", "learned", audio="array"),
}

HEADLINE = ("dry", "microphone", "none", "rtf-gain", "learned")
"""The rows that are decoded at every angle, whatever `detail_thetas` says."""

PROPOSED = "rtf-gain"
"""The row that the others are compared with."""
