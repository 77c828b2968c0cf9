"""What the corpus readers share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from lhotse import Recording, SupervisionSegment
from lhotse.cut import Cut

from frontend.errors import FrontendError

Parts = dict[str, list[Cut]]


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


def speakers(cuts: Iterable[Cut]) -> set[str]:
    return {cut.supervisions[0].speaker for cut in cuts}


def hold_out(cuts: list[Cut], count: int) -> tuple[list[Cut], list[Cut]]:
    """The cuts that remain, and those of `count` speakers drawn with a fixed seed."""
    held = set(np.random.default_rng(0).permutation(sorted(speakers(cuts)))[:count])
    return (
        [cut for cut in cuts if cut.supervisions[0].speaker not in held],
        [cut for cut in cuts if cut.supervisions[0].speaker in held],
    )
