"""An alignment as the lines of a CTM file: `utterance channel start duration token`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from frontend.asr.hmm import STATES_PER_PHONE
from frontend.asr.lexicon import SILENCE, Lexicon
from frontend.asr.tree import phone_starts
from frontend.signal import FRAME_SHIFT


def _word_spans(
    phones: Sequence[str], words: Sequence[str], lexicon: Lexicon
) -> list[tuple[int, int]]:
    """Where each word's phones start and end, whichever of its pronunciations was said."""
    readings: dict[int, list[tuple[int, int]]] = {0: []}
    for word in words:
        readings = {
            start + len(own): [*spans, (start, start + len(own))]
            for end, spans in readings.items()
            for start in (end, end + 1)
            for own in lexicon[word]
            if (*phones[end : start + len(own)],) in (own, (SILENCE, *own))
            and (*phones[start : start + len(own)],) == own
        }
    return readings[max(readings)]


def ctm_lines(
    key: str, states: np.ndarray, phone_set: Sequence[str], words: Sequence[str], lexicon: Lexicon
) -> tuple[str, str]:
    """Those of the words, and those of the phones. Times count from the utterance's start."""
    starts = np.flatnonzero(phone_starts(states))
    phones = [phone_set[k] for k in states[starts] // STATES_PER_PHONE]
    times = FRAME_SHIFT * np.append(starts, len(states))

    def lines(tokens: Sequence[str], spans: Sequence[tuple[int, int]]) -> str:
        return "".join(
            f"{key} 1 {times[first]:.2f} {times[end] - times[first]:.2f} {token}\n"
            for token, (first, end) in zip(tokens, spans, strict=True)
        )

    singles = list(pairwise(range(len(times))))
    return lines(words, _word_spans(phones, words, lexicon)), lines(phones, singles)
