"""Estimating theta in what IN names, and writing a labelled copy of that."""

import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from frontend.facing.orienter import Orientation
from frontend.files import copy_file, refuse_to_overwrite
from frontend.interop import kaldi
from frontend.interop.inputs import check_manifest_name, kind_of, map_utterances
from frontend.interop.job import Job
from frontend.signal.stored import Waveform

log = logging.getLogger(__name__)

Found = Iterable[tuple[str, Orientation]]

_CONFIDENCES = "utt2theta_confidence"


def _orient(job: Job, samples: Waveform, rate: int) -> Orientation:
    return job.frontend.orient(samples, rate)


def printed(found: Found) -> Iterator[tuple[str, Orientation]]:
    for key, own in found:
        print(json.dumps({"id": key} | asdict(own)), flush=True)
        yield key, own


def _label_kaldi(source: Path, target: Path, found: Found) -> None:
    """The folder's own labels stay."""
    names = {own.name for own in source.iterdir() if own.is_file()}
    refuse_to_overwrite(target / name for name in sorted(names | {"utt2theta", _CONFIDENCES}))
    thetas, confidences = kaldi.read_thetas(source), kaldi.read_values(source / _CONFIDENCES)
    if thetas:
        log.info("%d utterances have a theta already, which they keep", len(thetas))
    for key, own in found:
        if own.theta is not None and key not in thetas:
            thetas[key], confidences[key] = own.theta, str(own.confidence)
    for name in names:
        copy_file(source / name, target / name)
    if thetas:
        kaldi.write_table(target / "utt2theta", {key: f"{own:g}" for key, own in thetas.items()})
    if confidences:
        kaldi.write_table(target / _CONFIDENCES, confidences)


def orient_path(source: str, target: Path | None, job: Job) -> None:
    """A JSON line for each utterance. Unless IN is a manifest or a Kaldi folder, OUT is a table."""
    kind = kind_of(source)
    if target and kind != "kaldi":
        refuse_to_overwrite([target])
    if target and kind == "manifest":
        from frontend.interop.label_cuts import label_manifest  # Lhotse is slow to import.

        check_manifest_name(str(target))
        label_manifest(Path(source), target, job)
    elif target and kind == "kaldi":
        _label_kaldi(Path(source), target, printed(map_utterances(_orient, source, job)))
    else:
        found = printed(map_utterances(_orient, source, job))
        thetas = {key: f"{own.theta:g}" for key, own in found if own.theta is not None}
        if target:
            kaldi.write_table(target, thetas)
    job.finish()
