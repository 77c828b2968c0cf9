"""The face-orientation stage as a lazy Lhotse transform."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lhotse.augmentation import AudioTransform

from frontend.angles import parse_angle
from frontend.dereverb.orientation import DEFAULT_METHOD, check_method
from frontend.errors import FrontendError
from frontend.interop.audio import read_at_rate
from frontend.model import load_model
from frontend.pipeline import Frontend


@dataclass
class FaceDereverb(AudioTransform):
    """Mono to mono. Whatever span of the recording is loaded counts as one utterance.

    `model` is a folder, or None for the one in the package; `theta` is None if it is unknown.
    `response` is an audio file, for the method `true-response`. `sampling_rate` is the rate at this
    point in the chain: Lhotse only passes a transform the rate at the chain's end. `model_hash` is
    filled in, so that a saved manifest never runs with a model other than its own.
    """

    model: str | None = None
    theta: float | None = None
    method: str = DEFAULT_METHOD
    response: str | None = None
    sampling_rate: int | None = None
    model_hash: str | None = None

    def __post_init__(self) -> None:
        check_method(self.method, self.response is not None)
        self.model, self.response = (
            None if path is None else str(Path(path).absolute())
            for path in (self.model, self.response)
        )
        self.theta = None if self.theta is None else parse_angle(self.theta)
        self.model_hash = self.model_hash or load_model(self.model).hash(self.method)

    def __call__(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        if np.ndim(samples) == 2 and len(samples) > 1:
            raise FrontendError(
                "FaceDereverb takes one channel; give dereverberate() an out_dir for more"
            )
        frontend, rate = (
            Frontend(None, self.model, self.method),
            self.sampling_rate or sampling_rate,
        )
        if frontend.model.hash(self.method) != self.model_hash:
            raise FrontendError(
                f"{self.model or 'the shipped model'}: not the model that this manifest was made "
                "with; restore it, or call dereverberate() on the original cuts again"
            )
        return frontend.enhance(
            samples, rate, self.theta, response=read_at_rate(self.response, rate)
        )

    def reverse_timestamps(
        self, offset: float, duration: float | None, sampling_rate: int
    ) -> tuple[float, float | None]:
        return offset, duration
