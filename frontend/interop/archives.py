"""Kaldi's tables of audio, named by specifiers such as `scp:wav.scp` or `ark:-`."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from frontend.errors import FrontendError, naming
from frontend.files import read_table, read_text, refuse_to_overwrite
from frontend.interop.streams import STANDARD, reading, writing

Write = Callable[[str, bytes], None]
"""Takes an utterance's id and its WAV file."""

_SPECIFIER = re.compile(r"((?:[a-z]+,)*(?:ark|scp)(?:,[a-z]+)*):(.*)", re.DOTALL)
_HINTS = {"b", "t", "f", "nf", "o", "no", "s", "ns", "cs", "ncs", "p", "np", "bg"}
"""Options that change nothing for audio that is read and written in order."""
_LONGEST_KEY = 4096


def is_specifier(text: str) -> bool:
    return _SPECIFIER.fullmatch(text) is not None


def _parse(specifier: str) -> dict[str, str]:
    """The name that goes with `ark`, with `scp`, or with each. kaldiio knows only some options."""
    options, _, rest = specifier.partition(":")
    kinds = [own for own in options.split(",") if own not in _HINTS]
    names = [name.strip() for name in rest.split(",", len(kinds) - 1)]
    if kinds not in (["ark"], ["scp"], ["ark", "scp"]) or len(names) < len(kinds) or "" in names:
        raise FrontendError(f"{specifier}: expected ark:NAME, scp:NAME or ark,scp:NAME,NAME")
    return dict(zip(kinds, names, strict=True))


def read_wave(stream: IO[bytes]) -> bytes:
    """The WAV file that comes next in an archive. kaldiio would unpickle whatever it found."""
    header = stream.read(8)
    if not header.startswith(b"RIFF"):
        raise FrontendError("expected WAV audio in the archive")
    size = int.from_bytes(header[4:], "little")
    if len(body := stream.read(size)) < size or len(header) < 8:
        raise FrontendError("the archive is truncated")
    return header + body


def _read_key(stream: IO[bytes]) -> str:
    key = b""
    while (byte := stream.read(1)) and not (key and byte.isspace()):
        key += byte.strip()
        if byte == b"\0" or len(key) > _LONGEST_KEY:
            raise FrontendError("not a Kaldi archive of audio")
    return read_text("an id", content=key)


def read_script(name: str) -> dict[str, str]:
    """Lines of `id file-or-command`."""
    with reading(name) as stream:
        table = read_table(name, content=stream.read())
    if not table:
        raise FrontendError(f"{name}: the file is empty")
    for where, entry in table.values():
        if not entry:
            raise FrontendError(f"{where}: expected a file or a command after the id")
    return {key: entry for key, (_, entry) in table.items()}


def read_waves(rspecifier: str) -> Iterator[tuple[str, str | bytes]]:
    """Each id with its WAV file, or with the script's entry that says where that is."""
    names = _parse(rspecifier)
    if len(names) > 1:
        raise FrontendError(f"{rspecifier}: read either the ark or the scp")
    if "scp" in names:
        yield from read_script(names["scp"]).items()
        return
    with naming(rspecifier), reading(names["ark"]) as stream:
        count = 0
        while key := _read_key(stream):
            with naming(key):
                wave, count = read_wave(stream), count + 1
            yield key, wave
        if not count:
            raise FrontendError("the archive is empty")


@contextmanager
def writing_waves(wspecifier: str) -> Iterator[Write]:
    """As in Kaldi, `scp:` alone names a script that says where each file is to go."""
    names = _parse(wspecifier)
    if "ark" not in names:
        places = read_script(names["scp"])
        refuse_to_overwrite(Path(own) for own in places.values() if not own.startswith("|"))

        def to_place(key: str, wave: bytes) -> None:
            if key not in places:
                raise FrontendError(f"{names['scp']}: {key!r} is not listed")
            with writing(places[key]) as stream:
                stream.write(wave)

        yield to_place
        return
    archive = names["ark"]
    if "scp" in names and (archive in (STANDARD, names["scp"]) or archive.startswith("|")):
        raise FrontendError(f"{wspecifier}: with an scp, the ark must be a file of its own")
    with ExitStack() as stack:
        script = stack.enter_context(writing(names["scp"])) if "scp" in names else None
        stream = stack.enter_context(writing(archive))

        def to_archive(key: str, wave: bytes) -> None:
            stream.write(f"{key} ".encode())
            if script:
                script.write(os.fsencode(f"{key} {Path(archive).absolute()}:{stream.tell()}\n"))
            stream.write(wave)
            stream.flush()

        yield to_archive
