"""Cuts as a Kaldi data folder."""

import logging
from functools import partial
from pathlib import Path

from lhotse import CutSet
from lhotse.cut import Cut

from frontend.angles import UNKNOWN, parse_angle
from frontend.errors import FrontendError
from frontend.files import PathLike
from frontend.interop import kaldi
from frontend.interop.audio import wave_bytes
from frontend.interop.lazy import check_cuts
from frontend.interop.utterances import holds, map_cut, utterances
from frontend.parallel import parallel_map
from frontend.signal.stored import Waveform

log = logging.getLogger(__name__)


def _wave(key: str, samples: Waveform, rate: int) -> bytes:
    return wave_bytes(samples, rate, key)


def _whole_utterances(cuts: CutSet) -> list[Cut]:
    """A part of an utterance must not get all of its transcript."""
    kept, partial_ones = [], 0
    for cut in cuts:
        cut_off = sum(not holds(cut, own) for own in cut.supervisions)
        partial_ones += cut_off
        if not cut_off:
            kept.append(cut)
        elif cut_off < len(cut.supervisions):
            kept.append(cut.filter_supervisions(partial(holds, cut)))
    if not kept:
        raise FrontendError("no cut holds the whole of an utterance")
    if partial_ones:
        log.warning("%d supervisions reach outside their cuts, and are left out", partial_ones)
    return kept


def to_kaldi(cuts: CutSet, folder: PathLike, jobs: int = 1) -> None:
    """Write a 16-bit file for each supervision, with its transforms applied, and Kaldi's tables.

    Kaldi needs utterances to sort as their speakers do. If they do not, each id gets its
    speaker's in front.
    """
    check_cuts(cuts)
    whole, talkers, genders = _whole_utterances(cuts), dict[str, str](), {}
    tables: dict[str, dict[str, str]] = {
        "utt2spk": talkers,
        "text": {},
        "utt2theta": {},
        "utt2lang": {},
    }
    for key, own in (utterance for cut in whole for utterance in utterances(cut)):
        if key in talkers:
            raise FrontendError(f"two utterances have the id {key!r}")
        talker = talkers[key] = "_".join((own.speaker or key).split())
        if own.text is not None:
            tables["text"][key] = " ".join(own.text.split())
        if (theta := (own.custom or {}).get("theta")) not in (None, UNKNOWN):
            tables["utt2theta"][key] = f"{parse_angle(theta):g}"
        if own.language:
            tables["utt2lang"][key] = "_".join(own.language.split())
        if (gender := (own.gender or "")[:1].lower()) in ("f", "m"):
            genders[talker] = gender
    if genders.keys() != set(talkers.values()):  # Kaldi wants all or none.
        genders = {}
    if tables["text"]:  # And a line for every utterance.
        tables["text"] = dict.fromkeys(talkers, "") | tables["text"]
    names, order = {key: key for key in talkers}, [talkers[key] for key in sorted(talkers)]
    if order != sorted(order):
        log.info("each id gets its speaker's in front, so that they sort alike")
        names = {key: f"{talker}-{key}" for key, talker in talkers.items()}
    renamed = {name: {names[k]: v for k, v in table.items()} for name, table in tables.items()}
    with kaldi.writing_folder(Path(folder), names.values(), renamed, genders) as write:
        for waves in parallel_map(partial(map_cut, _wave), whole, jobs, "audio"):
            for key, wave in waves:
                write(names[key], wave)
