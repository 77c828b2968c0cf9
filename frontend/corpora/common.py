"""What the corpus readers share."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from lhotse import Recording, SupervisionSegment
from lhotse.cut import Cut

from frontend.errors import FrontendError


def utterance_cut(identifier: str, path: Path, text: str, speaker: str, **custom: Any) -> Cut:
    """A whole audio file as one cut, with `custom` on its supervision."""
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise FrontendError(f"{path}: missing, damaged or not audio") from error
    if not info.frames:
        raise FrontendError(f"{path}: the file holds no samples")
    cut = Recording.from_file(path.absolute(), recording_id=identifier).to_cut()
    cut.supervisions = [
        SupervisionSegment(
            identifier,
            identifier,
            0,
            cut.duration,
            cut.channel,
            text,
            None,
            speaker,
            custom=custom or None,
        )
    ]
    return cut


@dataclass(frozen=True, slots=True)
class Listed:
    """An utterance as its corpus lists it: far smaller than a cut, and made without its audio."""

    id: str
    path: str
    text: str
    speaker: str

    def cut(self) -> Cut:
        return utterance_cut(self.id, Path(self.path), self.text, self.speaker)


Parts = dict[str, list[Listed]]


def speakers(utterances: Iterable[Listed]) -> set[str]:
    return {own.speaker for own in utterances}


def hold_out(utterances: list[Listed], count: int) -> tuple[list[Listed], list[Listed]]:
    """The utterances that remain, and those of `count` speakers drawn with a fixed seed."""
    held = set(np.random.default_rng(0).permutation(sorted(speakers(utterances)))[:count])
    return (
        [own for own in utterances if own.speaker not in held],
        [own for own in utterances if own.speaker in held],
    )
