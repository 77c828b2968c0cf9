"""The lazy Lhotse transforms. Importing any one registers them all, for loading a manifest."""

from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lhotse.augmentation import AudioTransform
from lhotse.cut import MixedCut

from frontend.angles import UNKNOWN
from frontend.dereverb.orientation import DEFAULT_METHOD, check_method
from frontend.errors import FrontendError
from frontend.facing.reading import parse_theta
from frontend.facing.track import ThetaTrack, starting_at
from frontend.interop.audio import at_rate, read_at_rate
from frontend.model import load_model
from frontend.pipeline import Frontend
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.spatial.geometry import PRESETS, MicrophoneArray

_FULL_SCALE = 1 - 2**-15

_Span = tuple[float, float | None]
_spans = ContextVar[dict[int, _Span]]("spans")


def _within_full_scale(output: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """If the input fits in FLAC or 16-bit WAV, so does the output. Lhotse clips silently."""
    before, after = (np.abs(own).max(initial=0) for own in (samples, output))
    return output * np.float32(_FULL_SCALE / after) if before <= 1 < after else output


class _KnowsSpan:
    """Lhotse tells the span to `reverse_timestamps` alone, before the call in the same thread."""

    def reverse_timestamps(
        self, offset: float, duration: float | None, sampling_rate: int
    ) -> _Span:
        _spans.set(_spans.get({}) | {id(self): (offset, duration)})
        return offset, duration

    def _span(self) -> _Span:
        return _spans.get({}).pop(id(self), (0, None))


@dataclass
class FaceDereverb(_KnowsSpan, AudioTransform):
    """Mono to mono. Whatever span of the recording is loaded counts as one utterance.

    `model` is a folder, or None for the one in the package; `theta` is as for `Frontend.enhance`,
    with a track on the recording's clock. `response` is an audio file, for the method
    `true-response`. `sampling_rate` is the rate at this point in the chain: Lhotse only passes a
    transform the rate at the chain's end. The hashes are filled in, so that a saved manifest never
    runs with a model other than its own.
    """

    model: str | None = None
    theta: Any = None
    method: str = DEFAULT_METHOD
    response: str | None = None
    sampling_rate: int | None = None
    model_hash: str | None = None
    orienter_hash: str | None = None

    def __post_init__(self) -> None:
        check_method(self.method, self.response is not None)
        self.model, self.response = (
            None if path is None else str(Path(path).absolute())
            for path in (self.model, self.response)
        )
        theta = parse_theta(self.theta)
        self.theta = theta.to_dict() if isinstance(theta, ThetaTrack) else theta
        self.sampling_rate = None if self.sampling_rate is None else int(self.sampling_rate)
        if self.model_hash is None:
            model = load_model(self.model)
            self.model_hash = model.hash(self.method)
            self.orienter_hash = model.part_hash("orienter")
        elif self.orienter_hash is None and theta is None:
            self.theta = UNKNOWN  # In manifests from before 0.4, no theta meant this.

    def __call__(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        theta, (offset, _) = parse_theta(self.theta), self._span()
        if np.ndim(samples) == 2 and len(samples) > 1:
            raise FrontendError(
                "FaceDereverb takes one channel; give dereverberate() an out_dir for more"
            )
        frontend, rate = (
            Frontend(None, self.model, self.method),
            self.sampling_rate or sampling_rate,
        )
        theta = starting_at(theta, offset)
        estimates = theta is None or isinstance(theta, ThetaTrack)
        if frontend.model.hash(self.method) != self.model_hash or (
            estimates and frontend.model.part_hash("orienter") != self.orienter_hash
        ):
            raise FrontendError(
                f"{self.model or 'the shipped model'}: not the model that this manifest was made "
                "with; restore it, or call dereverberate() on the original cuts again"
            )
        response = read_at_rate(self.response, rate)
        return _within_full_scale(
            frontend.enhance(samples, rate, theta, response=response), samples
        )


@dataclass
class RoomReverb(AudioTransform):
    """A talker who faces `theta` in the simulated room that `seed` gives. Mono to mono."""

    seed: int
    sampling_rate: int
    rt60: float
    distance: float
    theta: float
    snr: float

    def reverse_timestamps(
        self, offset: float, duration: float | None, sampling_rate: int
    ) -> _Span:
        return offset, duration

    def heard_by(self, array: MicrophoneArray | None, samples: np.ndarray) -> np.ndarray:
        from frontend.simulation.scene import in_random_room  # Enhancing must not import it.

        array, rate = array or PRESETS["mono"], self.sampling_rate
        scene = array, self.rt60, self.distance, self.theta, self.snr
        heard = in_random_room(at_rate(samples, rate, SAMPLING_RATE), *scene, self.seed)
        heard = at_rate(heard, SAMPLING_RATE, rate)[:, : samples.shape[1]].astype(np.float32)
        return _within_full_scale(heard, samples)

    def __call__(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        return self.heard_by(None, samples)


@dataclass
class MixOfCuts(_KnowsSpan, AudioTransform):
    """Puts the audio of a `MixedCut` in place of its recording's, which is only a stand-in."""

    cut: dict[str, Any]

    def reverse_timestamps(
        self, offset: float, duration: float | None, sampling_rate: int
    ) -> tuple[float, float | None]:
        super().reverse_timestamps(offset, duration, sampling_rate)
        return 0, FRAME_SHIFT

    def __call__(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        """The whole mix is made, since Lhotse sets each track's level by the part that it reads."""
        (offset, duration), mix = self._span(), MixedCut.from_dict(deepcopy(self.cut))
        first = round(offset * mix.sampling_rate)
        end = None if duration is None else first + round(duration * mix.sampling_rate)
        return mix.load_audio()[:, first:end]
