"""One training utterance, with all that fitting needs of it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Example:
    """Beamformed speech at 16 kHz, its HMM state in each frame, and its room's frontal envelope.

    Recordings of one sentence by one talker from one place share their `take`.
    """

    samples: np.ndarray
    words: Sequence[str]
    states: np.ndarray
    envelope: np.ndarray
    take: Hashable = None
    speaker: Hashable = None
