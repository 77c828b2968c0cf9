"""Alignments in a Kaldi archive, read from disk one at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from kaldiio.matio import read_int32vector, read_token


class Alignments(Mapping[str, np.ndarray]):
    """The state of each frame, by utterance."""

    def __init__(self, path: Path) -> None:
        self._path, self._offsets = path, dict[str, int]()
        with path.open("rb") as file:
            while key := read_token(file):
                self._offsets[key] = file.tell()
                # A header of 3 bytes and the length, and then 5 bytes an entry.
                file.seek(5 * int.from_bytes(file.read(7)[3:], "little"), 1)

    def __getitem__(self, key: str) -> np.ndarray:
        with self._path.open("rb") as file:
            file.seek(self._offsets[key])
            return read_int32vector(file)

    def __contains__(self, key: object) -> bool:
        return key in self._offsets

    def __iter__(self) -> Iterator[str]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)
