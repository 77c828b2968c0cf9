"""A front end for distant speech recognition that follows where the talker's face points."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from frontend.augment import reverberate
    from frontend.errors import FrontendError
    from frontend.facing.track import ThetaTrack
    from frontend.interop.cuts import dereverberate
    from frontend.interop.export import to_kaldi
    from frontend.interop.features import KaldiFbank, store_features
    from frontend.interop.label_cuts import orient
    from frontend.interop.loading import load_cuts
    from frontend.interop.transform import FaceDereverb
    from frontend.pipeline import Frontend
    from frontend.stream import Stream

__all__ = [
    "FaceDereverb",
    "Frontend",
    "FrontendError",
    "KaldiFbank",
    "Stream",
    "ThetaTrack",
    "dereverberate",
    "load_cuts",
    "orient",
    "reverberate",
    "store_features",
    "to_kaldi",
]

# Importing Lhotse takes seconds, so each name is loaded when it is first used.
_HOMES = {
    "FaceDereverb": "interop.transform",
    "Frontend": "pipeline",
    "FrontendError": "errors",
    "KaldiFbank": "interop.features",
    "Stream": "stream",
    "ThetaTrack": "facing.track",
    "dereverberate": "interop.cuts",
    "load_cuts": "interop.loading",
    "orient": "interop.label_cuts",
    "reverberate": "augment",
    "store_features": "interop.features",
    "to_kaldi": "interop.export",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


# With Lhotse loaded it costs little to register the transforms, which saved manifests need.
if hasattr(sys.modules.get("lhotse"), "CutSet"):
    __getattr__("FaceDereverb")
