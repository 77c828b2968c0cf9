"""LibriSpeech, Common Voice and AN4."""

import re
from collections.abc import Sequence
from pathlib import Path

from frontend.corpora.common import Listed, Parts, hold_out
from frontend.errors import FrontendError
from frontend.files import read_lines, read_table

_AN4_TUNING_SPEAKERS = 10


def prepare_librispeech(root: Path, subsets: dict[str, Sequence[str]]) -> Parts:
    """Each part is the first of its candidate subsets that the folder has.

    Lhotse's own reader opens every file in one process, and holds all the manifests in memory.
    """
    parts = {}
    for part, candidates in subsets.items():
        name = next((name for name in candidates if (root / name).is_dir()), None)
        if name is None:
            raise FrontendError(f"{root}: expected a folder {' or '.join(candidates)}")
        parts[part] = [
            Listed(key, str(table.with_name(f"{key}.flac")), text, key.partition("-")[0])
            for table in sorted((root / name).glob("*/*/[!.]*.trans.txt"))
            for key, (_, text) in read_table(table).items()
        ]
    return parts


def _common_voice_part(root: Path, name: str) -> list[Listed]:
    columns: list[str] = []
    found = []
    for where, line in read_lines(root / f"{name}.tsv"):
        fields = [field.strip() for field in line.split("\t")]
        columns = columns or [field.lower() for field in fields]
        row = dict(zip(columns, fields, strict=False))
        path, text, speaker = (row.get(column) for column in ("path", "sentence", "client_id"))
        if not (path and text and speaker):
            raise FrontendError(
                f"{where}: expected client_id, path and sentence, with tabs between"
            )
        if path.lower() != "path":  # The header, which joined tables repeat.
            found.append(Listed(Path(path).stem, str(root / "clips" / path), text, speaker))
    return found


def prepare_common_voice(root: Path) -> Parts:
    """One language's folder. Lhotse's own reader insists on columns that many releases lack."""
    names = {"train": "train", "tune": "dev", "test": "test"}
    return {part: _common_voice_part(root, name) for part, name in names.items()}


def _an4_part(root: Path, name: str) -> list[Listed]:
    files = [line for _, line in read_lines(root / "etc" / f"{name}.fileids")]
    transcription = root / "etc" / f"{name}.transcription"
    texts = [line for _, line in read_lines(transcription)]
    if len(files) != len(texts):
        raise FrontendError(f"{transcription}: {len(texts)} lines for {len(files)} files")
    found = []
    for file, text in zip(files, texts, strict=True):
        stem = root / "wav" / file
        path = next(stem.parent.glob(f"{stem.name}.*"), stem)
        words = re.sub(r"</?s>|\(\S*\)", " ", text)
        found.append(Listed(stem.name, str(path), words, stem.parent.name))
    return found


def prepare_an4(root: Path) -> Parts:
    train, tune = hold_out(_an4_part(root, "an4_train"), _AN4_TUNING_SPEAKERS)
    return {"train": train, "tune": tune, "test": _an4_part(root, "an4_test")}
