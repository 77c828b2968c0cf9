"""Error counts, and bootstrap intervals over utterances."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import kaldialign
import numpy as np

from frontend.asr.text import kana, normalize
from frontend.parallel import batches

Unit = Literal["word", "char", "kana"]

RESAMPLES = 2000

_DRAWS_AT_ONCE = 2**18


def count_errors(reference: str, hypothesis: str, unit: Unit) -> tuple[int, int]:
    """The edit distance between the normalised texts, and the length of the reference."""

    def tokens(text: str) -> list[str]:
        words = (kana(text) if unit == "kana" else normalize(text)).split()
        return words if unit == "word" else list("".join(words))

    wanted, heard = tokens(reference), tokens(hypothesis)
    errors = kaldialign.edit_distance(wanted, heard)["total"] if wanted else len(heard)
    return errors, len(wanted)


@dataclass(frozen=True)
class Rate:
    """A percentage with its 95% interval. All are NaN if there was nothing to count."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:z.1f} [{self.low:z.1f}, {self.high:z.1f}]"


def bootstrap(
    numerators: Sequence[int], denominators: Sequence[int], utterances: Sequence[Hashable]
) -> Rate:
    """The ratio of the sums. Entries for one utterance, in different rooms, are resampled together.

    With differences in errors as numerators, this is a paired comparison of two systems.
    """
    index = {key: k for k, key in enumerate(dict.fromkeys(utterances))}
    owners = np.array([index[key] for key in utterances], int)
    sums = np.array(
        [np.bincount(owners, terms, len(index)) for terms in (numerators, denominators)]
    )
    if not sums[1].any():
        return Rate(np.nan, np.nan, np.nan)
    rng = np.random.default_rng(0)
    at_once = batches(range(RESAMPLES), max(1, _DRAWS_AT_ONCE // len(index)))
    draws = (rng.integers(len(index), size=(len(own), len(index))) for own in at_once)
    above, below = np.hstack([sums.take(draw, axis=1).sum(2) for draw in draws])
    low, high = np.percentile(100 * above[below > 0] / below[below > 0], [2.5, 97.5])
    return Rate(float(100 * sums[0].sum() / sums[1].sum()), float(low), float(high))
