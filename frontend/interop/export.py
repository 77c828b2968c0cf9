"""Cuts as a Kaldi data folder."""

import logging
from functools import partial
from pathlib import Path

from lhotse import CutSet

from frontend.angles import UNKNOWN, parse_angle
from frontend.errors import FrontendError
from frontend.files import PathLike
from frontend.interop import kaldi
from frontend.interop.audio import wave_bytes
from frontend.interop.utterances import map_cut, utterances
from frontend.parallel import parallel_map
from frontend.signal.stored import Waveform

log = logging.getLogger(__name__)


def _wave(key: str, samples: Waveform, rate: int) -> bytes:
    return wave_bytes(samples, rate, key)


def to_kaldi(cuts: CutSet, folder: PathLike, jobs: int = 1) -> None:
    """Write a 16-bit file for each supervision, with its transforms applied, and Kaldi's tables.

    Kaldi needs utterances to sort as their speakers do. If they do not, each id gets its
    speaker's in front.
    """
    cuts, talkers, genders = cuts.to_eager(), dict[str, str](), {}
    tables: dict[str, dict[str, str]] = {"utt2spk": talkers, "text": {}, "utt2theta": {}}
    for key, own in (utterance for cut in cuts for utterance in utterances(cut)):
        if key in talkers:
            raise FrontendError(f"two utterances have the id {key!r}")
        talker = talkers[key] = "_".join((own.speaker or key).split())
        if own.text is not None:
            tables["text"][key] = " ".join(own.text.split())
        if (theta := (own.custom or {}).get("theta")) not in (None, UNKNOWN):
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
        for waves in parallel_map(partial(map_cut, _wave), cuts, jobs, "audio"):
            for key, wave in waves:
                write(names[key], wave)
