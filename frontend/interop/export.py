"""Cuts as a Kaldi data folder."""

import logging
from collections.abc import Iterator
from pathlib import Path

from lhotse import CutSet, SupervisionSegment
from lhotse.cut import Cut

from frontend.angles import parse_angle
from frontend.errors import FrontendError, naming
from frontend.files import PathLike
from frontend.interop import kaldi
from frontend.interop.audio import wave_bytes
from frontend.interop.lazy import check_recording
from frontend.interop.loading import audio_errors
from frontend.parallel import parallel_map

log = logging.getLogger(__name__)


def _utterances(cut: Cut) -> Iterator[tuple[str, str, SupervisionSegment]]:
    """Each one's id, speaker and labels. A cut with one keeps its id; one with none is whole."""
    whole = SupervisionSegment(cut.id, cut.id, 0, cut.duration)
    for own in cut.supervisions or [whole]:
        key = "_".join((own.id if len(cut.supervisions) > 1 else cut.id).split())
        yield key, "_".join((own.speaker or key).split()), own


def _waves(cut: Cut) -> list[tuple[str, bytes]]:
    with naming(f"cut {cut.id}"), audio_errors():
        check_recording(cut)
        samples, rate = cut.load_audio(), cut.sampling_rate
        spans = {
            key: kaldi.Segment(key, max(own.start, 0), min(own.end, cut.duration))
            for key, _, own in _utterances(cut)
        }
        return [(key, wave_bytes(own.cut(samples, rate), rate, key)) for key, own in spans.items()]


def to_kaldi(cuts: CutSet, folder: PathLike, jobs: int = 1) -> None:
    """Write a 16-bit file for each supervision, with its transforms applied, and Kaldi's tables.

    Kaldi needs utterances to sort as their speakers do. If they do not, each id gets its
    speaker's in front.
    """
    cuts, talkers, genders = cuts.to_eager(), dict[str, str](), {}
    tables: dict[str, dict[str, str]] = {"utt2spk": talkers, "text": {}, "utt2theta": {}}
    for key, talker, own in (utterance for cut in cuts for utterance in _utterances(cut)):
        if key in talkers:
            raise FrontendError(f"two utterances have the id {key!r}")
        talkers[key] = talker
        if own.text is not None:
            tables["text"][key] = " ".join(own.text.split())
        if (theta := (own.custom or {}).get("theta")) is not None:
            tables["utt2theta"][key] = f"{parse_angle(theta):g}"
        if (gender := (own.gender or "")[:1].lower()) in ("f", "m"):
            genders[talker] = gender
    if genders.keys() != set(talkers.values()):  # Kaldi wants all or none.
        genders = {}
    names, order = {key: key for key in talkers}, [talkers[key] for key in sorted(talkers)]
    if order != sorted(order):
        log.info("each id gets its speaker's in front, so that they sort alike")
        names = {key: f"{talker}-{key}" for key, talker in talkers.items()}
    renamed = {name: {names[k]: v for k, v in table.items()} for name, table in tables.items()}
    with kaldi.writing_folder(Path(folder), names.values(), renamed, genders) as write:
        for waves in parallel_map(_waves, cuts, jobs, "audio"):
            for key, wave in waves:
                write(names[key], wave)
