"""Reading and writing audio files."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from frontend.errors import FrontendError, naming
from frontend.files import PathLike, atomic
from frontend.signal.limits import check_audio, check_size
from frontend.signal.stored import MOST_IN_MEMORY, Stored, Waveform

log = logging.getLogger(__name__)

Source = PathLike | bytes
"""A file's path, or its content."""

SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".aiff", ".au", ".caf", ".w64"}

_NOT_AUDIO = {
    ".raw": "raw samples have no rate or channels: give them to `stream`, or make a WAV file",
    ".scp": "not audio: name its Kaldi folder, or put scp: in front",
}
_SHORTFALL = re.compile(r"^ *(?:data|SSND) *: *(\d+) \(should be (\d+)\)", re.MULTILINE)
_NO_LENGTH = re.compile(rb"\A(RIFF.{,200}?data)\0{4}", re.DOTALL)
_UNKNOWN_LENGTH = 0x7FFF0000
"""Programs that write WAV to a pipe declare a length of about 2 or 4 GiB."""


def audio_files(folder: Path) -> list[Path]:
    """The paths from `folder` of the audio files under it, less the hidden ones."""
    found = (p.relative_to(folder) for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES)
    return sorted(
        name
        for name in found
        if not any(part.startswith(".") for part in name.parts) and not (folder / name).is_dir()
    )


def _stream(source: Source) -> IO[bytes]:
    """To Kaldi, WAV data of length 0 runs to the end of the stream. libsndfile finds it empty."""
    if not isinstance(source, bytes):
        if advice := _NOT_AUDIO.get(Path(source).suffix.lower()):
            raise FrontendError(advice)
        file = Path(source).open("rb")  # noqa: SIM115
        if not _NO_LENGTH.match(file.peek()):
            return file
        with file:
            source = file.read()
    return io.BytesIO(_NO_LENGTH.sub(b"\\1\xff\xff\xff\xff", source))


@contextmanager
def _opened(source: Source) -> Iterator[soundfile.SoundFile]:
    try:
        with _stream(source) as stream, soundfile.SoundFile(stream) as file:
            yield file
    except OSError as error:
        raise FrontendError(error.strerror) from error
    except soundfile.LibsndfileError as error:
        raise FrontendError(f"empty, damaged or not audio ({error.error_string})") from error


def _read(file: soundfile.SoundFile, count: int) -> np.ndarray:
    samples = file.read(count, dtype="float32", always_2d=True).T
    sizes = _SHORTFALL.search(file.extra_info)
    cut_short = sizes is not None and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_LENGTH
    if cut_short or (file.format != "MP3" and samples.shape[1] < count):
        raise FrontendError("the file is truncated")
    return check_audio(samples, file.samplerate)


def _read_span(path: PathLike, first: int, end: int) -> np.ndarray:
    with _opened(path) as file:
        file.seek(first)
        return _read(file, end - first)


def read_audio(source: Source, name: str | None = None) -> tuple[np.ndarray, int]:
    """The waveform and its sampling rate. Errors cite `name`, or else the path."""
    with naming(name or str(source)), _opened(source) as file:
        check_size(file.channels, file.frames)
        samples = _read(file, file.frames)
        if not samples.size:
            raise FrontendError("the file holds no samples")
        return samples, file.samplerate


def open_audio(path: Source, name: str | None = None) -> tuple[Waveform, int]:
    """The same, except that a long file of several channels is read as it is needed."""
    if isinstance(path, bytes):
        return read_audio(path, name)
    with naming(path), _opened(path) as file:
        check_size(file.channels, file.frames)
        # Seeking in MP3 and Ogg does not give the very samples that reading through them does.
        exact = file.channels > 1 and file.format not in ("MP3", "OGG")
        on_disk = not isinstance(file.name, io.BytesIO)
        if exact and on_disk and file.channels * file.frames > MOST_IN_MEMORY:
            rows, span = np.arange(file.channels), range(file.frames)
            return Stored(partial(_read_span, path), rows, span), file.samplerate
    return read_audio(path)


def at_rate(samples: np.ndarray, rate: int, wanted: int) -> np.ndarray:
    if rate == wanted:
        return samples
    from scipy.signal import resample_poly  # Slow to import.

    return resample_poly(samples, wanted, rate, axis=1)


def read_at_rate(path: PathLike | None, rate: int) -> np.ndarray | None:
    """A room response or a noise recording at `rate`, if there is a path."""
    return None if path is None else at_rate(*read_audio(path), rate)


def sample_type(source: Source) -> str:
    with _opened(source) as file:
        return file.subtype


def audio_shape(source: Source) -> tuple[int, int, int]:
    """The numbers of channels and of samples, and the sampling rate."""
    with _opened(source) as file:
        return file.channels, file.frames, file.samplerate


def _write(
    stream: IO[bytes], samples: np.ndarray, rate: int, container: str, subtype: str, name: object
) -> None:
    """Audio that would clip is turned down, with a warning."""
    peak = float(max(samples.max(initial=0), -samples.min(initial=0)))
    if peak > 1 and subtype not in ("FLOAT", "DOUBLE"):
        log.warning("%s: turned down by %.1f dB, or it would clip", name, 20 * np.log10(peak))
        samples = samples / peak
    try:
        soundfile.write(stream, samples.T, rate, subtype, format=container)
    except soundfile.LibsndfileError as error:
        raise FrontendError(f"{name}: cannot be written ({error.error_string})") from error


def wave_bytes(samples: Waveform, rate: int, name: str) -> bytes:
    """A 16-bit WAV file, which is what Kaldi reads."""
    _write(stream := io.BytesIO(), np.asarray(samples), rate, "WAV", "PCM_16", name)
    return stream.getvalue()


def check_audio_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise FrontendError(f"{path}: the name must end in one of {' '.join(sorted(SUFFIXES))}")


def write_audio(path: PathLike, samples: np.ndarray, rate: int, subtype: str = "") -> None:
    """Write in the format that the suffix names, with samples of `subtype` if it has that type."""
    check_audio_name(path)
    container = Path(path).suffix[1:].upper()
    if not re.match("PCM|FLOAT|DOUBLE", subtype) or not soundfile.check_format(container, subtype):
        subtype = soundfile.default_subtype(container)
    with atomic(path) as temporary, temporary.open("wb") as stream:
        _write(stream, samples, rate, container, subtype, path)
