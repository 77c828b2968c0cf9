"""A user's own distant recordings, labelled by theta, in Kaldi data folders."""

from pathlib import Path

import numpy as np
from lhotse.cut import Cut

from frontend.angles import parse_angle
from frontend.corpora.common import Parts, utterance_cut
from frontend.errors import FrontendError, naming
from frontend.files import file_name, read_table
from frontend.interop import kaldi
from frontend.interop.audio import write_audio

_STEP = 15
"""Labels as varied as a camera's are fitted and scored in bins of this many degrees."""


def _distances(path: Path) -> dict[str, float]:
    distances = {}
    for key, (where, value) in (read_table(path) if path.exists() else {}).items():
        try:
            distances[key] = float(value)
        except ValueError as error:
            raise FrontendError(f"{where}: expected metres, such as 2.5") from error
    return distances


def _part(folder: Path, copies: Path) -> list[Cut]:
    for name in ("wav.scp", "text", "utt2theta"):
        if not (folder / name).exists():
            raise FrontendError(f"{folder / name}: no such file")
    texts, talkers = kaldi.read_values(folder / "text"), kaldi.read_values(folder / "utt2spk")
    thetas, distances = kaldi.read_thetas(folder), _distances(folder / "utt2distance")
    continuous, cuts = len(set(thetas.values())) > 360 / _STEP, []
    for entry, segments in kaldi.read_recordings(folder):
        samples, rate = kaldi.read_entry(entry)
        for segment in segments:
            key, path = segment.id, copies / f"{file_name(segment.id)}.wav"
            with naming(f"{folder}: {key}"):
                if key not in texts or key not in thetas:
                    raise FrontendError(f"not listed in {'utt2theta' if key in texts else 'text'}")
                write_audio(path, np.asarray(segment.cut(samples, rate)), rate, subtype="FLOAT")
            talker, theta = talkers.get(key, key), thetas[key]
            labels = {
                "theta": theta,
                "angle": parse_angle(_STEP * round(theta / _STEP)) if continuous else theta,
                "distance": distances.get(key),
                "utterance": f"{talker} {' '.join(texts[key].split())}",
            }
            cuts.append(utterance_cut(key, path, texts[key], talker, **labels))
    return cuts


def prepare_recordings(root: Path, copies: Path) -> Parts:
    """From `train`, `test` and, if it is there, `tune`. Each utterance gets a file in `copies`."""
    names = ["train", "test", *(["tune"] if (root / "tune").is_dir() else [])]
    return {name: _part(root / name, copies / name) for name in names}
