"""The model folder: `model.json`, `parameters.safetensors` and perhaps a file for each network."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from frontend.dereverb.decay import RoomDecay
from frontend.dereverb.orientation import LEARNED, OrientationModel
from frontend.dereverb.tuning import UNTUNED
from frontend.errors import FrontendError
from frontend.files import PathLike, atomic, read_text, write_text
from frontend.signal import SAMPLING_RATE

FORMAT = 1
SHIPPED = Path(__file__).parent / "models" / "default"

_DESCRIPTION = "model.json"
_PARTS = ("parameters", "localizer", "estimator", "live", "orienter", "tuning")


@dataclass(frozen=True)
class Model:
    """`hashes` has the SHA-256 of the `parameters`, and of each of the `networks` that it has."""

    orientation: OrientationModel
    networks: dict[str, dict[str, np.ndarray]]
    hashes: dict[str, str]

    @property
    def tuning(self) -> dict[str, np.ndarray]:
        return self.networks.get("tuning", UNTUNED)

    def part_hash(self, part: str) -> str:
        return self.hashes.get(part) or load_model().hashes[part]

    def hash(self, method: str) -> str:
        """That of the weights which `method` runs on. By this a manifest knows its model."""
        if method != LEARNED:
            return self.hashes["parameters"]
        return self.part_hash("estimator") + self.hashes.get("tuning", "")


def save_model(
    folder: Path, model: OrientationModel, preceding_stages: list[str], settings: dict[str, Any]
) -> None:
    arrays = {
        field.name: getattr(model, field.name) for field in fields(model) if field.name != "room"
    }
    arrays |= {"envelopes": model.room.envelopes, "regression": model.room.regression}
    data = safetensors.numpy.save(
        {name: np.ascontiguousarray(a, np.float32) for name, a in arrays.items()}
    )
    with atomic(folder / _file("parameters")) as temporary:
        temporary.write_bytes(data)
    description = {
        "format": FORMAT,
        "sampling_rate": SAMPLING_RATE,
        "sha256": hashlib.sha256(data).hexdigest(),
        "preceding_stages": preceding_stages,
        "settings": settings,
    }
    write_text(folder / _DESCRIPTION, json.dumps(description, indent=2) + "\n")


def _file(part: str) -> str:
    return f"{part}.safetensors"


def _copy(
    folder: Path, base: PathLike | None, entries: dict[str, Any], files: dict[str, bytes]
) -> None:
    source = Path(base or SHIPPED)
    parts = {part: (source / _file(part)).read_bytes() for part in load_model(source).hashes}
    description = json.loads(read_text(source / _DESCRIPTION)) | entries
    with atomic(folder) as temporary:
        write_text(temporary / _DESCRIPTION, json.dumps(description, indent=2) + "\n")
        for part, data in (parts | files).items():
            (temporary / _file(part)).write_bytes(data)


def copy_model(folder: Path, base: PathLike | None) -> None:
    _copy(folder, base, {}, {})


def save_with_network(
    folder: Path,
    base: PathLike | None,
    name: str,
    parameters: dict[str, np.ndarray],
    settings: dict[str, Any],
) -> None:
    """A copy of the model `base`, with this network in place of any that it has of that name."""
    data = safetensors.numpy.save(parameters)
    entry = {"sha256": hashlib.sha256(data).hexdigest(), "settings": settings}
    _copy(folder, base, {name: entry}, {name: data})


def _shapes(arrays: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: own.shape for name, own in arrays.items()}


def _arrays(part: str, data: bytes, sha256: str) -> dict[str, np.ndarray]:
    if hashlib.sha256(data).hexdigest() != sha256:
        raise ValueError(f"{_file(part)} is missing, or is not the file that {_DESCRIPTION} names")
    arrays = safetensors.numpy.load(data)
    if not all(own.dtype == np.float32 and np.isfinite(own).all() for own in arrays.values()):
        raise ValueError(f"{_file(part)} has values that are not finite 32-bit numbers")
    if part != "parameters":
        usual = UNTUNED if part == "tuning" else safetensors.numpy.load_file(SHIPPED / _file(part))
        if _shapes(arrays) != _shapes(usual):
            raise ValueError(f"{_file(part)} has other layers than this version runs")
    return arrays


@lru_cache(maxsize=8)
def _parse(text: str, *files: bytes) -> Model:
    description = json.loads(text)
    if description["format"] > FORMAT:
        raise FrontendError(
            f"the model has format {description['format']}, newer than the {FORMAT} that this "
            "version reads: upgrade asr-frontend"
        )
    entries, data = description | {"parameters": description}, dict(zip(_PARTS, files, strict=True))
    hashes = {part: entries[part]["sha256"] for part in _PARTS if part in entries}
    parts = {part: _arrays(part, data[part], sha256) for part, sha256 in hashes.items()}
    arrays = parts.pop("parameters")
    room = RoomDecay(arrays.pop("envelopes"), arrays.pop("regression"))
    return Model(OrientationModel(room, **arrays), parts, hashes)


def load_model(folder: PathLike | None = None) -> Model:
    """Without a folder, the model that ships in the package."""
    path = SHIPPED if folder is None else Path(folder)
    if not (path / _DESCRIPTION).is_file():
        raise FrontendError(f"{path}: not a model folder, as it has no {_DESCRIPTION}")
    text, files = read_text(path / _DESCRIPTION), (path / _file(part) for part in _PARTS)
    try:
        return _parse(text, *(file.read_bytes() if file.is_file() else b"" for file in files))
    except FrontendError as error:
        raise FrontendError(f"{path}: {error}") from error
    except (ValueError, KeyError, TypeError, RecursionError, SafetensorError) as error:
        raise FrontendError(f"{path}: the model is damaged ({error})") from error


def network_parameters(model: Model, name: str) -> dict[str, np.ndarray]:
    """The model's own network, or else the shipped one, which serves every array and room."""
    return model.networks.get(name) or load_model().networks[name]
