"""The model folder: `model.json`, `parameters.safetensors` and perhaps `localizer.safetensors`."""

import hashlib
import json
import shutil
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from frontend.dereverb.decay import RoomDecay
from frontend.dereverb.orientation import OrientationModel
from frontend.errors import FrontendError
from frontend.files import PathLike, atomic, read_text, write_text
from frontend.signal import SAMPLING_RATE
from frontend.spatial.network import Network

FORMAT = 1
SHIPPED = Path(__file__).parent / "models" / "default"

_DESCRIPTION, _PARAMETERS = "model.json", "parameters.safetensors"
_LOCALIZER = "localizer.safetensors"


@dataclass(frozen=True)
class Model:
    """`hash` is the SHA-256 of the parameters' file, by which a manifest knows its model."""

    orientation: OrientationModel
    hash: str
    localizer: dict[str, np.ndarray] | None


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
    with atomic(folder / _PARAMETERS) as temporary:
        temporary.write_bytes(data)
    description = {
        "format": FORMAT,
        "sampling_rate": SAMPLING_RATE,
        "sha256": hashlib.sha256(data).hexdigest(),
        "preceding_stages": preceding_stages,
        "settings": settings,
    }
    write_text(folder / _DESCRIPTION, json.dumps(description, indent=2) + "\n")


def save_with_localizer(
    folder: Path, base: PathLike | None, parameters: dict[str, np.ndarray], settings: dict[str, Any]
) -> None:
    """A copy of the model `base`, with this localiser in place of any that it has."""
    source, data = Path(base or SHIPPED), safetensors.numpy.save(parameters)
    load_model(source)
    description = json.loads(read_text(source / _DESCRIPTION))
    description["localizer"] = {"sha256": hashlib.sha256(data).hexdigest(), "settings": settings}
    with atomic(folder) as temporary:
        write_text(temporary / _DESCRIPTION, json.dumps(description, indent=2) + "\n")
        shutil.copyfile(source / _PARAMETERS, temporary / _PARAMETERS)
        (temporary / _LOCALIZER).write_bytes(data)


def _arrays(name: str, data: bytes, description: dict[str, Any]) -> dict[str, np.ndarray]:
    if hashlib.sha256(data).hexdigest() != description["sha256"]:
        raise ValueError(f"{name} is missing, or is not the file that {_DESCRIPTION} names")
    return safetensors.numpy.load(data)


@lru_cache(maxsize=8)
def _parse(text: str, parameters: bytes, localizer: bytes) -> Model:
    description = json.loads(text)
    if description["format"] > FORMAT:
        raise FrontendError(
            f"the model has format {description['format']}, newer than the {FORMAT} that this "
            "version reads: upgrade asr-frontend"
        )
    arrays = _arrays(_PARAMETERS, parameters, description)
    room = RoomDecay(arrays.pop("envelopes"), arrays.pop("regression"))
    own = description.get("localizer")
    layers = _arrays(_LOCALIZER, localizer, own) if own else None
    return Model(OrientationModel(room, **arrays), description["sha256"], layers)


def load_model(folder: PathLike | None = None) -> Model:
    """Without a folder, the model that ships in the package."""
    path = SHIPPED if folder is None else Path(folder)
    if not (path / _DESCRIPTION).is_file():
        raise FrontendError(f"{path}: not a model folder, as it has no {_DESCRIPTION}")
    text, files = read_text(path / _DESCRIPTION), (path / _PARAMETERS, path / _LOCALIZER)
    try:
        return _parse(text, *(file.read_bytes() if file.is_file() else b"" for file in files))
    except FrontendError as error:
        raise FrontendError(f"{path}: {error}") from error
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
        raise FrontendError(f"{path}: the model is damaged ({error})") from error


def load_localizer(model: Model) -> Network:
    """The model's own localiser, or else the shipped one, which serves every array."""
    return Network.of(model.localizer or load_model().localizer or {})
