"""A user's own distant recordings, labelled by theta, in Kaldi data folders."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from lhotse.cut import Cut

from frontend.angles import parse_angle
from frontend.corpora.common import Listed, Parts, utterance_cut
from frontend.errors import FrontendError, naming
from frontend.files import parse_number, read_table, wave_name
from frontend.interop import kaldi
from frontend.interop.audio import write_audio
from frontend.signal.stored import Waveform

_STEP = 15
"""Labels as varied as a camera's are fitted and scored in bins of this many degrees."""


def _distances(path: Path) -> dict[str, float]:
    distances = {}
    for key, (where, value) in (read_table(path) if path.exists() else {}).items():
        distances[key] = parse_number(value)
        if not 0 <= distances[key] < np.inf:
            raise FrontendError(f"{where}: expected metres, such as 2.5")
    return distances


@lru_cache(maxsize=1)
def _recording(entry: str, run: str) -> tuple[Waveform, int]:
    """Read once for all its segments. A worker may outlive the `run`, and the file may change."""
    return kaldi.read_entry(entry)


@dataclass(frozen=True, slots=True)
class _Segmented(Listed):
    """`path` is where its copy goes."""

    entry: str
    run: str
    segment: kaldi.Segment
    labels: dict[str, Any]

    def cut(self) -> Cut:
        path = Path(self.path)
        with naming(self.id):
            samples, rate = _recording(self.entry, self.run)
            write_audio(path, np.asarray(self.segment.cut(samples, rate)), rate, subtype="FLOAT")
        return utterance_cut(self.id, path, self.text, self.speaker, **self.labels)


def _part(folder: Path, copies: Path) -> list[Listed]:
    for name in ("wav.scp", "text", "utt2theta"):
        if not (folder / name).exists():
            raise FrontendError(f"{folder / name}: no such file")
    texts, talkers = kaldi.read_values(folder / "text"), kaldi.read_values(folder / "utt2spk")
    thetas, distances = kaldi.read_thetas(folder), _distances(folder / "utt2distance")
    continuous, run = len(set(thetas.values())) > 360 / _STEP, uuid4().hex
    found: list[Listed] = []
    for entry, segments in kaldi.read_recordings(folder):
        for segment in segments:
            key, path = segment.id, str(copies / wave_name(segment.id))
            if key not in texts or key not in thetas:
                table = "utt2theta" if key in texts else "text"
                raise FrontendError(f"{folder}: {key}: not listed in {table}")
            talker, theta = talkers.get(key, key), thetas[key]
            labels = {
                "theta": theta,
                "angle": parse_angle(_STEP * round(theta / _STEP)) if continuous else theta,
                "distance": distances.get(key),
                "utterance": f"{talker} {' '.join(texts[key].split())}",
            }
            found.append(_Segmented(key, path, texts[key], talker, entry, run, segment, labels))
    return found


def prepare_recordings(root: Path, copies: Path) -> Parts:
    """From `train`, `test` and, if it is there, `tune`. Each utterance gets a file in `copies`."""
    names = ["train", "test", *(["tune"] if (root / "tune").is_dir() else [])]
    return {name: _part(root / name, copies / name) for name in names}
