"""The fitted parameters, and the subtraction that they give for a method and an orientation."""

from dataclasses import dataclass

import numpy as np

from frontend.dereverb.decay import RT60_KNOTS, STATISTICS, RoomDecay
from frontend.dereverb.envelope import LAGS
from frontend.dereverb.gain_table import BACK_OFF, KNOTS, frame_gains
from frontend.dereverb.rtf_filter import corrected_envelope
from frontend.dereverb.subtraction import Subtraction
from frontend.errors import FrontendError
from frontend.signal.bands import BANDS
from frontend.signal.stft import Stft

LEARNED = DEFAULT_METHOD = "learned"
BASELINES = ("wavelet-extrema", "lp-residual")
METHODS = (LEARNED, "rtf-gain", "rtf-filter", "equalization", "true-response", *BASELINES, "none")
"""After the default chain come the paper's rows F-b, F-a, E, G, C, D and A."""


def check_method(method: str, has_response: bool) -> None:
    if method not in METHODS:
        raise FrontendError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    if has_response != (method == "true-response"):
        raise FrontendError("the method true-response, and no other, takes a room response")


def angle_shares(thetas: np.ndarray, theta: float) -> np.ndarray:
    """Each fitted angle's share in linear interpolation round the circle.

    A voice is symmetric, so an angle also stands in for its mirror image if that was not fitted.
    """
    mirrored = np.flatnonzero(~np.isin(-thetas % 360, thetas % 360))
    angles = np.concatenate([thetas, -thetas[mirrored]])
    owners = np.concatenate([np.arange(len(thetas)), mirrored])
    return np.array([np.interp(theta, angles, owners == k, period=360) for k in range(len(thetas))])


@dataclass(frozen=True, eq=False)
class OrientationModel:
    """All but `room` and `pooled_weights` have one entry for each of `thetas`.

    `strengths` are the RTF filters (alpha). `weights` (delta) go with the corrected response,
    `response_weights` with the true one, and `pooled_weights` with the frontal one where theta is
    unknown. `equalizers` and `gain_tables` (G) are log amplitudes.
    """

    room: RoomDecay
    thetas: np.ndarray
    strengths: np.ndarray
    weights: np.ndarray
    response_weights: np.ndarray
    pooled_weights: np.ndarray
    equalizers: np.ndarray
    gain_tables: np.ndarray

    def __post_init__(self) -> None:
        count, blind = len(self.thetas), bool(self.room.regression.size)
        expected = [
            (self.room.envelopes, (len(RT60_KNOTS) if blind else 1, BANDS, LAGS)),
            (self.room.regression, (STATISTICS * blind,)),
            (self.thetas, (count,)),
            (self.strengths, (count, BANDS)),
            (self.weights, (count, BANDS)),
            (self.response_weights, (count, BANDS)),
            (self.pooled_weights, (BANDS,)),
            (self.equalizers, (count, BANDS)),
            (self.gain_tables, (count, BACK_OFF + 1, BANDS, KNOTS)),
        ]
        if not all(array.shape == shape and np.isfinite(array).all() for array, shape in expected):
            raise ValueError("parameters of the wrong shape, or not finite")

    def subtraction(
        self,
        samples: np.ndarray,
        stft: Stft,
        method: str,
        theta: float | None,
        true_envelope: np.ndarray | None = None,
    ) -> Subtraction:
        """The stage to run on `samples`. Only `true-response` takes `true_envelope`."""
        flat = np.ones((BANDS, 1))

        def at(values: np.ndarray, angle: float | None = theta) -> np.ndarray:
            return (
                values.mean(0)
                if angle is None
                else np.tensordot(angle_shares(self.thetas, angle), values, 1)
            )

        if true_envelope is not None:
            return Subtraction(stft, true_envelope, at(self.response_weights), flat)
        envelope = self.room.envelope(samples, stft)
        if theta is None:
            return Subtraction(stft, envelope, self.pooled_weights, flat)
        if method == "equalization":
            return Subtraction(
                stft, envelope, at(self.weights, 0), np.exp(at(self.equalizers))[:, None]
            )
        length = samples.shape[1]
        gains = frame_gains(
            at(self.gain_tables), length / stft.sampling_rate, stft.frame_count(length)
        )
        envelope = corrected_envelope(envelope, at(self.strengths))
        return Subtraction(
            stft, envelope, at(self.weights), gains if method == "rtf-gain" else flat
        )
