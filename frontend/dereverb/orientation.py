"""The fitted parameters, and the subtraction that they give for a method and an orientation."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from frontend.dereverb.course import Course
from frontend.dereverb.decay import RT60_KNOTS, STATISTICS, RoomDecay
from frontend.dereverb.envelope import LAGS
from frontend.dereverb.gain_table import BACK_OFF, KNOTS, frame_gains
from frontend.dereverb.rtf_filter import corrected_envelope
from frontend.dereverb.subtraction import State, Subtraction
from frontend.errors import FrontendError
from frontend.signal.bands import BANDS
from frontend.signal.stft import Stft

LEARNED = DEFAULT_METHOD = "learned"
BASELINES = ("wavelet-extrema", "lp-residual")
METHODS = (LEARNED, "rtf-gain", "rtf-filter", "equalization", "true-response", *BASELINES, "none")
"""After the default chain come the paper's rows F-b, F-a, E, G, C, D and A."""

_RING = np.arange(0.0, 360, 15)


def check_method(method: str, has_response: bool) -> None:
    if method not in METHODS:
        raise FrontendError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    if has_response != (method == "true-response"):
        raise FrontendError("the method true-response, and no other, takes a room response")


def angle_shares(thetas: np.ndarray, theta: np.ndarray | float) -> np.ndarray:
    """Each fitted angle's share in linear interpolation round the circle.

    A voice is symmetric, so an angle also stands in for its mirror image if that was not fitted.
    """
    mirrored = np.flatnonzero(~np.isin(-thetas % 360, thetas % 360))
    angles = np.concatenate([thetas, -thetas[mirrored]])
    owners = np.concatenate([np.arange(len(thetas)), mirrored])
    return np.array([np.interp(theta, angles, owners == k, period=360) for k in range(len(thetas))])


def _ring_shares(thetas: np.ndarray) -> np.ndarray:
    """`(theta, angle)`: the shares of `_RING`, and last that of an unknown angle."""
    known = np.isfinite(thetas)
    return np.vstack([angle_shares(_RING, np.nan_to_num(thetas)) * known, ~known]).T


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

    def dereverberate(
        self,
        samples: np.ndarray,
        stft: Stft,
        method: str,
        course: Course,
        true_envelope: np.ndarray | None = None,
    ) -> np.ndarray:
        """Only `true-response` takes `true_envelope`.

        While theta changes, the outputs for the nearest of a ring of angles are cross-faded.
        """
        envelope = self.room.envelope(samples, stft) if true_envelope is None else true_envelope
        stage = cache(partial(self._subtraction, stft, method, envelope, samples.shape[1]))
        if course.is_steady:
            return stage(course.thetas[0])(samples)

        def step(spectrum: np.ndarray, state: State) -> tuple[np.ndarray, State]:
            times = stft.centres(state.frame, spectrum.shape[2])
            shares, output = course.follow(_ring_shares, times), np.zeros_like(spectrum)
            for k in np.flatnonzero(shares.any(0)).tolist():
                own, after = stage(_RING[k] if k < len(_RING) else np.nan).step(spectrum, state)
                output += own * shares.take(k, 1)
            return output, after

        return stft.process(samples, step, stage(np.nan).initial_state())

    def _subtraction(
        self, stft: Stft, method: str, envelope: np.ndarray, length: int, theta: float
    ) -> Subtraction:
        flat = np.ones((BANDS, 1))

        def at(values: np.ndarray, angle: float = theta) -> np.ndarray:
            if np.isnan(angle):
                return values.mean(0)
            return np.tensordot(angle_shares(self.thetas, angle), values, 1)

        if method == "true-response":
            return Subtraction(stft, envelope, at(self.response_weights), flat)
        if np.isnan(theta):
            return Subtraction(stft, envelope, self.pooled_weights, flat)
        if method == "equalization":
            return Subtraction(
                stft, envelope, at(self.weights, 0), np.exp(at(self.equalizers))[:, None]
            )
        gains = frame_gains(
            at(self.gain_tables), length / stft.sampling_rate, stft.frame_count(length)
        )
        envelope = corrected_envelope(envelope, at(self.strengths))
        return Subtraction(
            stft, envelope, at(self.weights), gains if method == "rtf-gain" else flat
        )
