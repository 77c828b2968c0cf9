"""Reading users' text files, and writing outputs that are either whole or absent."""

import io
import math
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from frontend.errors import FrontendError

PathLike = str | os.PathLike[str]


def read_text(path: PathLike, encoding: str = "utf-8", content: bytes | None = None) -> str:
    """The file's text with plain newlines and without a byte order mark.

    With its `content` given, as from a pipe, `path` only names it in errors.
    """
    try:
        data = Path(path).read_bytes() if content is None else content
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except OSError as error:
        raise FrontendError(f"{path}: {error.strerror}") from error
    except (UnicodeError, LookupError) as error:
        raise FrontendError(f"{path}: not readable as {encoding} text ({error})") from error
    if "\0" in text:
        raise FrontendError(f"{path}: not readable as {encoding} text (it holds NUL bytes)")
    return text.removeprefix("\ufeff")


def read_lines(
    path: PathLike, encoding: str = "utf-8", content: bytes | None = None
) -> Iterator[tuple[str, str]]:
    """Each non-blank line, stripped, after the `file:number` that an error about it should cite."""
    for number, line in enumerate(read_text(path, encoding, content).split("\n"), start=1):
        if line.strip():
            yield f"{path}:{number}", line.strip()


def read_table(
    path: PathLike, encoding: str = "utf-8", key_pattern: str = r"\S+", content: bytes | None = None
) -> dict[str, tuple[str, str]]:
    """A Kaldi-style `key value...` file, as key -> (`file:number`, value). A value may be empty."""
    table: dict[str, tuple[str, str]] = {}
    for where, line in read_lines(path, encoding, content):
        _, key, value = re.split(f"({key_pattern})", line, maxsplit=1)
        if key in table:
            raise FrontendError(f"{where}: {key!r} is already listed at {table[key][0]}")
        table[key] = where, value.strip()
    return table


def parse_number(text: str) -> float:
    """As people type it, with full-width digits or a true minus sign too. NaN if it is none."""
    try:
        return float(unicodedata.normalize("NFKC", text).replace("\u2212", "-"))
    except ValueError:
        return math.nan


def file_name(identifier: str) -> str:
    """An id as one path component. Distinct ids give distinct names, and none leaves its folder."""
    name = "".join(c if c.isalnum() or c in "+-_." else quote(c, safe="") for c in identifier)
    return "%2E" + name[1:] if name.startswith(".") else name


def wave_name(identifier: str) -> str:
    return f"{file_name(identifier)}.wav"


def refuse_to_overwrite(paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise FrontendError(f"{path}: exists already, and is never overwritten")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name, for a file or a folder, that becomes `path` if all goes well."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}{''.join(target.suffixes[-2:])}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def copy_file(source: Path, target: Path) -> None:
    with atomic(target) as temporary:
        shutil.copyfile(source, temporary)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
