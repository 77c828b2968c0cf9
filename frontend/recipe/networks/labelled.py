"""The paper's network on the user's own recordings, with labels of the user's own."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
from safetensors import SafetensorError, safe_open

from frontend.errors import FrontendError, naming
from frontend.files import atomic, read_table, refuse_to_overwrite
from frontend.interop import kaldi
from frontend.interop.audio import at_rate, read_audio
from frontend.signal import SAMPLING_RATE
from frontend.spatial.images import BLOCKS_PER_SECOND
from frontend.spatial.subspace import FREQUENCIES, subspaces
from frontend.tables import format_table
from frontend.training.activators import Hierarchical, Schedule, fit_classifier, posteriors

NO_SOURCE = "none"

_MAX_LABELS, _MAX_CHANNELS = 500, 16


def _vectors(samples: np.ndarray, rate: int, channels: int | None) -> np.ndarray:
    if not 2 <= len(samples) <= _MAX_CHANNELS or channels not in (None, len(samples)):
        wanted = channels or f"2 to {_MAX_CHANNELS}"
        raise FrontendError(f"the audio has {len(samples)} channels, not {wanted}")
    if not samples.size:
        raise FrontendError("it holds no samples")
    return subspaces(at_rate(samples, rate, SAMPLING_RATE)).noise


def _blocks(folder: Path, channels: int | None) -> tuple[np.ndarray, list[str]]:
    """Every block of an utterance has the utterance's label."""
    table, vectors, labels = read_table(folder / "utt2label"), [], []
    for entry, segments in kaldi.read_recordings(folder):
        samples, rate = kaldi.read_entry(entry)
        for segment in segments:
            with naming(f"{folder}: {segment.id}"):
                if not (label := " ".join(table.get(segment.id, ("", ""))[1].split())):
                    raise FrontendError("it has no label in utt2label")
                vectors.append(_vectors(np.asarray(segment.cut(samples, rate)), rate, channels))
            channels = len(samples)
            labels += [label] * len(vectors[-1])
    return np.concatenate(vectors), labels


def train_on_labels(recordings: Path, path: Path, plan: Schedule) -> str:
    """Train on `recordings/train`, save the network, and give its accuracy on `recordings/test`."""
    refuse_to_overwrite([path])
    vectors, labels = _blocks(recordings / "train", None)
    tested, truth = _blocks(recordings / "test", vectors.shape[3])
    names = [*sorted(set(labels) - {NO_SOURCE}), NO_SOURCE]
    if not 2 <= len(set(labels)) <= _MAX_LABELS:
        raise FrontendError(f"{recordings / 'train'}: expected 2 to {_MAX_LABELS} different labels")
    blocks = vectors, np.array([names.index(label) for label in labels])
    network = fit_classifier(Hierarchical, blocks, len(names), plan)
    with atomic(path) as temporary:
        safetensors.torch.save_file(network.state_dict(), temporary, {"labels": json.dumps(names)})
    right = np.array(names)[posteriors(network, tested).argmax(1)] == truth
    groups = [(name, right[np.array(truth) == name]) for name in sorted(set(truth))]
    lines = [
        [name, str(len(own)), f"{100 * own.mean():.1f}"] for name, own in [*groups, ("all", right)]
    ]
    return format_table([["label", "blocks", "% right"], *lines])


def label_file(path: Path, source: Path) -> Iterator[str]:
    """A JSON line for each block of `source`, from the network saved at `path`."""
    try:
        with safe_open(path, "pt") as file:
            names = json.loads(file.metadata()["labels"])
        weights = safetensors.torch.load_file(path)
        channels = weights["activators"].shape[2]
        network = Hierarchical(len(FREQUENCIES), channels, len(names)).eval()
        network.load_state_dict(weights)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise FrontendError(f"{path}: missing or damaged; train it with --recordings") from error
    samples, rate = read_audio(source)
    with naming(source):
        vectors = _vectors(samples, rate, channels)
    for k, own in enumerate(posteriors(network, vectors)):
        times = {"start": k / BLOCKS_PER_SECOND, "end": (k + 1) / BLOCKS_PER_SECOND}
        verdict = {"label": names[own.argmax()], "probability": round(float(own.max()), 3)}
        yield json.dumps(times | verdict, ensure_ascii=False)
