"""The model folder: `model.json` and `parameters.safetensors`."""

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
from frontend.dereverb.orientation import OrientationModel
from frontend.errors import FrontendError
from frontend.files import PathLike, atomic, read_text, write_text
from frontend.signal import SAMPLING_RATE

FORMAT = 1
SHIPPED = Path(__file__).parent / "models" / "default"

_DESCRIPTION, _PARAMETERS = "model.json", "parameters.safetensors"


@dataclass(frozen=True)
class Model:
    """`hash` is the SHA-256 of the parameters' file, by which a manifest knows its model."""

    orientation: OrientationModel
    hash: str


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


@lru_cache(maxsize=8)
def _parse(text: str, data: bytes) -> Model:
    description = json.loads(text)
    if description["format"] > FORMAT:
        raise FrontendError(
            f"the model has format {description['format']}, newer than the {FORMAT} that this "
            "version reads: upgrade asr-frontend"
        )
    if hashlib.sha256(data).hexdigest() != description["sha256"]:
        raise ValueError(f"{_PARAMETERS} is missing, or is not the file that {_DESCRIPTION} names")
    arrays = safetensors.numpy.load(data)
    room = RoomDecay(arrays.pop("envelopes"), arrays.pop("regression"))
    return Model(OrientationModel(room, **arrays), description["sha256"])


def load_model(folder: PathLike | None = None) -> Model:
    """Without a folder, the model that ships in the package."""
    path = SHIPPED if folder is None else Path(folder)
    if not (path / _DESCRIPTION).is_file():
        raise FrontendError(f"{path}: not a model folder, as it has no {_DESCRIPTION}")
    text = read_text(path / _DESCRIPTION)
    try:
        return _parse(
            text, (path / _PARAMETERS).read_bytes() if (path / _PARAMETERS).is_file() else b""
        )
    except FrontendError as error:
        raise FrontendError(f"{path}: {error}") from error
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
        raise FrontendError(f"{path}: the model is damaged ({error})") from error
