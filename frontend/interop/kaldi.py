"""Kaldi data folders."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from frontend.angles import read_angles
from frontend.errors import FrontendError, naming
from frontend.files import (
    atomic,
    copy_file,
    parse_number,
    read_table,
    refuse_to_overwrite,
    wave_name,
    write_text,
)
from frontend.interop.archives import Write, read_script, read_wave
from frontend.interop.audio import Source, audio_shape, open_audio
from frontend.interop.streams import reading, split_offset
from frontend.interop.tally import Tally
from frontend.signal.stored import Waveform

log = logging.getLogger(__name__)

_OVERSHOOT = 0.5
"""Seconds by which a segment may pass the end of its recording, as in Kaldi."""
_LISTINGS = ("wav.scp", "segments", "feats.scp", "utt2spk", "spk2utt", "spk2gender", "utt2dur")
_LABELS = re.compile(r"text(\.(lc|tc|rm))*|utt2(?!dur$|num_frames$|theta)\w+")
_SCORING = ("stm", "glm", "reco2file_and_channel")


@dataclass(frozen=True, slots=True)
class Segment:
    """An utterance's place in its recording. An `end` of -1 is the recording's end."""

    id: str
    start: float = 0.0
    end: float = -1.0
    channel: int | None = None
    recording: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.id, self.recording or self.id]

    def within(self, channels: int, length: int, rate: int) -> tuple[list[int], range]:
        """Its channels and samples."""
        if self.start >= length / rate or self.end > length / rate + _OVERSHOOT:
            raise FrontendError(
                f"the segment lies past the end of its {length / rate:g} s recording"
            )
        if self.channel is not None and self.channel >= channels:
            raise FrontendError(
                f"there is no channel {self.channel} among {channels}, counted from 0"
            )
        end = length if self.end < 0 else min(round(self.end * rate), length)
        if not (span := range(round(self.start * rate), end)):
            raise FrontendError("the segment holds no samples")
        return list(range(channels)) if self.channel is None else [self.channel], span

    def cut(self, samples: Waveform, rate: int) -> Waveform:
        rows, span = self.within(len(samples), samples.shape[1], rate)
        own = samples[:, span.start : span.stop]
        return own if self.channel is None else own[rows]


Recording = tuple[str | bytes, list[Segment]]
"""A `wav.scp` entry or a WAV file from an archive, and its utterances."""


def entry_source(entry: str | bytes) -> Source:
    """As in Kaldi, an entry that ends in `|` is a command, and `name:123` is in an archive."""
    if isinstance(entry, bytes) or not (entry.endswith("|") or split_offset(entry)):
        return entry
    with reading(entry) as stream, naming(entry):
        return stream.read() if entry.endswith("|") else read_wave(stream)


def read_entry(entry: str | bytes, key: str = "") -> tuple[Waveform, int]:
    """The audio that a `wav.scp` entry names. Errors cite the entry, or else `key`."""
    return open_audio(entry_source(entry), entry if isinstance(entry, str) else key)


def map_segments[Result](
    work: Callable[[Segment, Waveform, int], Result], recording: Recording, tally: Tally
) -> list[tuple[str, Result]]:
    """`work` gets each utterance's segment, audio and rate. Those that fail go to `tally`."""
    (entry, segments), done = recording, []
    with tally.attempt(*(segment.id for segment in segments)):
        samples, rate = read_entry(entry, segments[0].id)
        for segment in segments:
            with tally.attempt(segment.id), naming(segment.id):
                done.append((segment.id, work(segment, segment.cut(samples, rate), rate)))
    return done


def _segment(key: str, where: str, value: str) -> Segment:
    recording, *fields = value.split() or [""]
    start, end, *channel = map(parse_number, fields + [""] * (2 - len(fields)))
    whole = len(channel) <= 1 and all(own.is_integer() and own >= 0 for own in channel)
    if math.isnan(start) or math.isnan(end) or not whole:
        raise FrontendError(f"{where}: expected `utterance recording start end [channel]`")
    if not (0 <= start < end < math.inf or (0 <= start < math.inf and end == -1)):
        raise FrontendError(f"{where}: the segment must start from 0 on and before its end")
    return Segment(key, start, end, int(channel[0]) if channel else None, recording)


def read_recordings(folder: Path) -> list[tuple[str, list[Segment]]]:
    """Each `wav.scp` entry that is in use, with its utterances."""
    if not (folder / "wav.scp").is_file():
        raise FrontendError(f"{folder}: not a Kaldi data folder, as it has no wav.scp")
    recordings = read_script(str(folder / "wav.scp"))
    if not (folder / "segments").exists():
        return [(entry, [Segment(key)]) for key, entry in recordings.items()]
    segments: dict[str, list[Segment]] = {}
    for key, (where, value) in read_table(folder / "segments").items():
        own = _segment(key, where, value)
        if own.recording not in recordings:
            raise FrontendError(f"{where}: {own.recording!r} is not in wav.scp")
        segments.setdefault(own.recording, []).append(own)
    if not segments:
        raise FrontendError(f"{folder / 'segments'}: the file is empty")
    return [(recordings[key], own) for key, own in segments.items()]


def read_values(path: Path) -> dict[str, str]:
    """A table that a folder may lack."""
    return {key: value for key, (_, value) in read_table(path).items()} if path.exists() else {}


def read_thetas(folder: Path) -> dict[str, float]:
    return read_angles(folder / "utt2theta") if (folder / "utt2theta").exists() else {}


def labels_of(folder: Path) -> dict[str, dict[str, str]]:
    """The folder's tables by utterance that still hold once its audio is enhanced."""
    names = (own.name for own in sorted(folder.iterdir()) if own.is_file())
    return {name: read_values(folder / name) for name in names if _LABELS.fullmatch(name)}


def scoring_files(folder: Path) -> list[Path]:
    """Those of NIST's scoring, if they fit a folder with a recording for each utterance."""
    found = [folder / name for name in _SCORING if (folder / name).is_file()]
    if not (found and (folder / "segments").exists()):
        return found
    log.warning(
        "%s: %s count time by recording, and are not carried over: score with this folder's",
        folder,
        ", ".join(own.name for own in found),
    )
    return []


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted as Kaldi requires: code points sort like their UTF-8 bytes."""
    write_text(path, "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table)))


def _write_tables(
    folder: Path,
    audio: Mapping[str, str],
    tables: Mapping[str, Mapping[str, str]],
    genders: Mapping[str, str],
) -> None:
    """Those of the utterances in `audio`. One with no speaker is its own, as in Kaldi."""
    talkers = {key: tables.get("utt2spk", {}).get(key, key) for key in audio}
    utterances: dict[str, list[str]] = {}
    for key in sorted(talkers):
        utterances.setdefault(talkers[key], []).append(key)
    contents = {
        name: {key: table[key] for key in audio if key in table} for name, table in tables.items()
    }
    contents |= {
        "utt2spk": talkers,
        "spk2utt": {talker: " ".join(keys) for talker, keys in utterances.items()},
        "spk2gender": {talker: genders[talker] for talker in utterances if talker in genders},
        "wav.scp": dict(audio),
    }
    for name, table in contents.items():
        if table:
            write_table(folder / name, table)


def wave_path(folder: Path, key: str) -> Path:
    return folder.absolute() / "wav" / wave_name(key)


@contextmanager
def writing_folder(
    folder: Path,
    keys: Iterable[str],
    tables: Mapping[str, Mapping[str, str]],
    genders: Mapping[str, str],
    copies: Sequence[Path] = (),
) -> Iterator[Write]:
    """A data folder of the utterances that are written, with their entries in `tables`.

    `keys` are those that are known beforehand, so that a file in the way is found at once.
    """
    audio, durations = {}, {}

    def write(key: str, wave: bytes) -> None:
        if not ((path := wave_path(folder, key)).is_file() and path.read_bytes() == wave):
            refuse_to_overwrite([path])
            with atomic(path) as temporary:
                temporary.write_bytes(wave)
        _, length, rate = audio_shape(wave)
        audio[key], durations[key] = str(path), str(round(length / rate, 6))

    names = *_LISTINGS, "text", *tables, *(own.name for own in copies)
    refuse_to_overwrite(
        chain((folder / name for name in names), map(partial(wave_path, folder), keys))
    )
    yield write
    _write_tables(folder, audio, {**tables, "utt2dur": durations}, genders)
    for own in copies if audio else ():
        copy_file(own, folder / own.name)
