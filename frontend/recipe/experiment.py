"""An experiment folder: where each stage keeps its outputs, and whether they are current."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
from lhotse.cut import Cut
from lhotse.serialization import deserialize_item, load_jsonl, save_to_jsonl

from frontend.errors import FrontendError
from frontend.files import atomic, write_text
from frontend.interop.transform import FaceDereverb  # noqa: F401  Lhotse loads it only if imported.
from frontend.parallel import Cluster, Workers, batches, parallel_map
from frontend.recipe.config import Config
from frontend.recipe.repeatable import Repeatable
from frontend.recipe.stages import STAGES

Cuts = Repeatable[Cut]

_MAY_NAME_FILES = ("array", "recognizer", "external")


@cache
def _contents(path: Path) -> str:
    """A file's hash, or for a folder a hash of its files' names, sizes and times."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = sorted(
        (str(p), p.stat().st_size, p.stat().st_mtime) for p in path.rglob("*") if p.is_file()
    )
    return hashlib.sha256(json.dumps(files).encode()).hexdigest()


def write_manifest(path: Path, cuts: Iterable[Cut]) -> None:
    with atomic(path) as temporary:
        save_to_jsonl((cut.to_dict() for cut in cuts), temporary)


def read_manifest(path: Path) -> Cuts:
    return Repeatable(lambda: map(deserialize_item, load_jsonl(path)))


def _write_shard[Item](
    work: Callable[[list[Item]], Iterable[Cut]], job: tuple[Path, list[Item]]
) -> Path:
    path, items = job
    if not path.exists():
        write_manifest(path, work(items))
    return path


def _each[Item](work: Callable[[Item], list[Cut]], items: list[Item]) -> list[Cut]:
    return [cut for item in items for cut in work(item)]


@dataclass(frozen=True)
class Experiment:
    """`device` is where networks are trained."""

    root: Path
    config: Config
    workers: Workers
    device: str = "cpu"

    @property
    def local_jobs(self) -> int:
        """For work that stays on this machine, because it would outlast a queued job."""
        if isinstance(self.workers, Cluster):
            return min(self.workers.jobs, joblib.cpu_count())
        return self.workers

    def folder(self, stage: int) -> Path:
        return self.root / STAGES[stage].folder

    def manifest(self, stage: int, name: str) -> Path:
        return self.folder(stage) / f"{name}.jsonl.gz"

    def cuts(self, stage: int, name: str) -> Cuts:
        return read_manifest(self.manifest(stage, name))

    def make_batches[Item](
        self,
        stage: int,
        name: str,
        work: Callable[[list[Item]], Iterable[Cut]],
        items: Repeatable[Item] | list[Item],
        size: int = 24,
    ) -> Cuts:
        """Save the cuts that `work` makes of each batch. An interrupted call resumes by batches."""
        if not self.manifest(stage, name).exists():
            shards = self.folder(stage) / f"{name}.shards"
            jobs = ((shards / f"{k}.jsonl.gz", own) for k, own in enumerate(batches(items, size)))
            total = -(-sum(1 for _ in items) // size) if sys.stderr.isatty() else None
            paths = parallel_map(partial(_write_shard, work), jobs, self.workers, name, total)
            with atomic(self.manifest(stage, name)) as temporary, temporary.open("wb") as whole:
                for path in paths:
                    whole.write(path.read_bytes())  # Joined gzip files are a gzip file.
            shutil.rmtree(shards, ignore_errors=True)
        return self.cuts(stage, name)

    def make_cuts[Item](
        self,
        stage: int,
        name: str,
        work: Callable[[Item], list[Cut]],
        items: Repeatable[Item] | list[Item],
        size: int = 24,
    ) -> Cuts:
        """The same, for `work` on one item at a time."""
        return self.make_batches(stage, name, partial(_each, work), items, size)

    def _inputs(self, stage: int) -> dict[str, Any]:
        prefixes = tuple(name for n in range(1, stage + 1) for name in STAGES[n].settings.split())
        inputs: dict[str, Any] = {"version": version("asr-frontend")}
        inputs["experiment folder"] = str(self.root)
        for name, value in [*self.config, ("trains_recognizer", self.config.trains_recognizer)]:
            if name.startswith(prefixes):
                inputs[name] = value
                words: list[Any] = value if isinstance(value, list) else [value]
                if value and (isinstance(value, Path) or name in _MAY_NAME_FILES):
                    exists = os.path.isfile if name == "external" else os.path.exists
                    paths = (Path(own) for own in words if exists(own))
                    inputs[name] = " ".join([*map(str, words), *map(_contents, paths)])
        return json.loads(json.dumps(inputs))

    def _stamp(self, stage: int) -> Path:
        return self.root / "stamps" / f"{stage}.json"

    def _recorded(self, stage: int) -> dict[str, Any]:
        path = self._stamp(stage)
        return (
            json.loads(path.read_bytes()) if path.exists() and self.folder(stage).exists() else {}
        )

    def is_done(self, stage: int) -> bool:
        return self._recorded(stage) == {"inputs": self._inputs(stage), "done": True}

    def begin(self, stage: int) -> None:
        """Keep the stage's partial outputs if they had the same inputs, or else clear them."""
        for earlier in range(1, stage):
            if not self.is_done(earlier):
                raise FrontendError(
                    f"{self.root}: stage {earlier} is unfinished or had other settings; "
                    f"run again with --stage {earlier}"
                )
        if self._recorded(1).get("inputs", {}).get("version") in ("0.1.0", "0.2.0"):
            for old in (8, 7):  # Decoding and scoring had these numbers.
                if self._stamp(old).exists():
                    self._stamp(old).replace(self._stamp(old + 1))
        folder, inputs = self.folder(stage), self._inputs(stage)
        if self._recorded(stage).get("inputs") != inputs:
            if folder.exists() and not self._stamp(stage).exists():
                raise FrontendError(f"{folder}: was not made by this recipe; choose another --exp")
            for later in range(stage, len(STAGES) + 1):
                if self._stamp(later).exists():
                    write_text(self._stamp(later), "{}")
            shutil.rmtree(folder, ignore_errors=True)
        write_text(self._stamp(stage), json.dumps({"inputs": inputs, "done": False}))
        folder.mkdir(exist_ok=True)

    def finish(self, stage: int) -> None:
        write_text(self._stamp(stage), json.dumps({"inputs": self._inputs(stage), "done": True}))
