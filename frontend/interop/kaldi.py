"""Kaldi data folders."""

import io
import math
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from frontend.angles import read_angles
from frontend.errors import FrontendError
from frontend.files import read_table, read_text, write_text
from frontend.interop.audio import open_audio, read_audio
from frontend.signal.stored import Waveform

_OVERSHOOT = 0.5
"""Seconds by which a segment may pass the end of its recording, as in Kaldi."""


@dataclass(frozen=True)
class Segment:
    """An utterance's place in its recording. An `end` of -1 is the recording's end."""

    id: str
    start: float = 0.0
    end: float = -1.0

    def cut(self, samples: Waveform, rate: int) -> Waveform:
        duration = samples.shape[1] / rate
        if self.start >= duration or self.end > duration + _OVERSHOOT:
            raise FrontendError(f"the segment lies past the end of its {duration:g} s recording")
        return samples[
            :, round(self.start * rate) : None if self.end < 0 else round(self.end * rate)
        ]


def read_entry(entry: str) -> tuple[Waveform, int]:
    """The audio that a `wav.scp` entry names. As in Kaldi, one that ends in `|` is a command."""
    if not entry.endswith("|"):
        return open_audio(entry)
    result = subprocess.run(entry[:-1], shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FrontendError(f"{entry}: exit status {result.returncode} {cause}")
    return read_audio(io.BytesIO(result.stdout), entry)


def read_recordings(folder: Path) -> list[tuple[str, list[Segment]]]:
    """Each `wav.scp` entry that is in use, with its utterances."""
    for path in (folder / "wav.scp", folder / "segments"):
        if path.exists() and not read_text(path).strip():
            raise FrontendError(f"{path}: the file is empty")
    recordings = read_table(folder / "wav.scp")
    for where, entry in recordings.values():
        if not entry:
            raise FrontendError(f"{where}: expected a file or a command after the id")
    if not (folder / "segments").exists():
        return [(entry, [Segment(key)]) for key, (_, entry) in recordings.items()]
    segments: dict[str, list[Segment]] = {}
    for key, (where, value) in read_table(folder / "segments").items():
        try:
            recording, *times = value.split()
            start, end = map(float, times)
        except ValueError as error:
            raise FrontendError(f"{where}: expected `utterance recording start end`") from error
        if recording not in recordings:
            raise FrontendError(f"{where}: {recording!r} is not in wav.scp")
        if not (0 <= start < end < math.inf or (0 <= start < math.inf and end == -1)):
            raise FrontendError(f"{where}: the segment must start from 0 on and before its end")
        segments.setdefault(recording, []).append(Segment(key, start, end))
    return [(recordings[key][1], own) for key, own in segments.items()]


def read_values(path: Path) -> dict[str, str]:
    """A table that a folder may lack."""
    return {key: value for key, (_, value) in read_table(path).items()} if path.exists() else {}


def read_thetas(folder: Path) -> dict[str, float]:
    return read_angles(folder / "utt2theta") if (folder / "utt2theta").exists() else {}


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted as Kaldi requires: code points sort like their UTF-8 bytes."""
    write_text(path, "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table)))


def write_folder(
    folder: Path,
    audio: Mapping[str, Path],
    tables: Mapping[str, Mapping[str, str]],
    genders: Mapping[str, str],
) -> None:
    """A data folder of the utterances in `audio`. One with no speaker is its own, as in Kaldi."""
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
        "wav.scp": {key: str(path) for key, path in audio.items()},
    }
    for name, table in contents.items():
        if table:
            write_table(folder / name, table)
