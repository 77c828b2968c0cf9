"""An experiment folder: where each stage keeps its outputs, and whether they are current."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from lhotse import CutSet
from lhotse.cut import Cut

from frontend.errors import FrontendError
from frontend.files import atomic, write_text
from frontend.interop.transform import FaceDereverb  # noqa: F401  Lhotse loads it only if imported.
from frontend.parallel import batches, parallel_map
from frontend.recipe.config import Config


@dataclass(frozen=True)
class Stage:
    """Its outputs depend on the `settings` named here and on all of those of earlier stages."""

    folder: str
    title: str
    settings: str = ""


STAGES = {
    1: Stage(
        "corpus",
        "prepare the corpus",
        "format corpus language encoding jnas_ librispeech_ synthetic_",
    ),
    2: Stage(
        "rooms",
        "simulate rooms",
        "array rt60 snr smallest_room largest_room distances thetas test_thetas directivity "
        "one_microphone_share train_utterances fit_utterances evaluate test_utterances seed "
        "lexicon",
    ),
    3: Stage("beams", "locate and beamform", "localizer"),
    4: Stage("hmm", "train the HMM and align", "hmm_"),
    5: Stage("model", "fit the model", "response blind search_seconds"),
    6: Stage("enhanced", "dereverberate and extract features", "rows estimator"),
    7: Stage(
        "decoded", "decode", "detail_thetas recognizer arpa lm_ vocabulary acoustic_scale beam"
    ),
    8: Stage("results", "score"),
}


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


def random_source(*keys: object) -> np.random.Generator:
    """Draws that depend on `keys` alone, and not on the order of work or the number of jobs."""
    return np.random.default_rng(list(hashlib.sha256(repr(keys).encode()).digest()))


def save_cuts(path: Path, cuts: Sequence[Cut]) -> None:
    with atomic(path) as temporary:
        CutSet(list(cuts)).to_file(temporary)


def load_cuts(path: Path) -> list[Cut]:
    return list(CutSet.from_jsonl_lazy(path))


def _write_shard[Item](work: Callable[[Item], list[Cut]], job: tuple[Path, Sequence[Item]]) -> Path:
    path, items = job
    if not path.exists():
        save_cuts(path, [cut for item in items for cut in work(item)])
    return path


@dataclass(frozen=True)
class Experiment:
    root: Path
    config: Config
    jobs: int

    def folder(self, stage: int) -> Path:
        return self.root / STAGES[stage].folder

    def manifest(self, stage: int, name: str) -> Path:
        return self.folder(stage) / f"{name}.jsonl.gz"

    def cuts(self, stage: int, name: str) -> list[Cut]:
        return load_cuts(self.manifest(stage, name))

    def make_cuts[Item](
        self,
        stage: int,
        name: str,
        work: Callable[[Item], list[Cut]],
        items: Sequence[Item],
        batch: int = 32,
    ) -> list[Cut]:
        """Save the cuts that `work` makes of `items`. An interrupted call resumes by batches."""
        if not self.manifest(stage, name).exists():
            shards = self.folder(stage) / f"{name}.shards"
            jobs = [
                (shards / f"{k}.jsonl.gz", part) for k, part in enumerate(batches(items, batch))
            ]
            paths = parallel_map(partial(_write_shard, work), jobs, self.jobs, name)
            save_cuts(
                self.manifest(stage, name), [cut for path in paths for cut in load_cuts(path)]
            )
            shutil.rmtree(shards, ignore_errors=True)
        return self.cuts(stage, name)

    def _inputs(self, stage: int) -> dict[str, Any]:
        prefixes = tuple(name for n in range(1, stage + 1) for name in STAGES[n].settings.split())
        inputs = {"version": version("asr-frontend"), "experiment folder": str(self.root)}
        for name, value in self.config:
            if name.startswith(prefixes):
                inputs[name] = value
                if isinstance(value, Path) or (
                    name in ("array", "recognizer") and value and Path(value).exists()
                ):
                    inputs[name] = f"{value} {_contents(Path(value))}"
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
