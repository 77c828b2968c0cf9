"""Kaldi's extended file names: `-`, `command |`, `| command` and `archive:offset`."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from frontend.errors import FrontendError, check_status
from frontend.files import atomic, refuse_to_overwrite

STANDARD = "-"


def split_offset(name: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"(.+):([0-9]{1,18})", name)
    return (match[1], int(match[2])) if match else None


@contextmanager
def _command(command: str, writes: bool) -> Iterator[IO[bytes]]:
    """If the command failed, that is the error to report, rather than what came of it."""
    pipe = subprocess.PIPE
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(
            command,
            shell=True,
            stdin=pipe if writes else subprocess.DEVNULL,
            stdout=None if writes else pipe,
            stderr=messages,
        )
        stream = process.stdin or process.stdout
        assert stream
        ended = True
        try:
            yield stream
        except BaseException as error:
            ended = isinstance(error, BrokenPipeError) if writes else not stream.read(1)
            raise
        finally:
            with suppress(BrokenPipeError):
                stream.close()
            status = process.wait()
            messages.seek(0)
            check_status(command.strip(), status if ended else 0, messages.read())


@contextmanager
def reading(name: str) -> Iterator[IO[bytes]]:
    if name == STANDARD:
        if sys.stdin.isatty():
            raise FrontendError("standard input is a terminal: pipe the audio in")
        yield sys.stdin.buffer
    elif name.endswith("|"):
        with _command(name[:-1], writes=False) as stream:
            yield stream
    else:
        path, offset = split_offset(name) or (name, 0)
        try:
            stream = open(path, "rb")  # noqa: SIM115
        except OSError as error:
            raise FrontendError(f"{path}: {error.strerror}") from error
        with stream:
            if offset:
                stream.seek(offset)
            yield stream


@contextmanager
def writing(name: str) -> Iterator[IO[bytes]]:
    """A file is never overwritten, and appears only when it is whole."""
    if name == STANDARD:
        if sys.stdout.isatty():
            raise FrontendError("standard output is a terminal: pipe the audio on")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif name.startswith("|"):
        with _command(name[1:], writes=True) as stream:
            yield stream
    else:
        refuse_to_overwrite([Path(name)])
        with atomic(name) as temporary, temporary.open("wb") as stream:
            yield stream
