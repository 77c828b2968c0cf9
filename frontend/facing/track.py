"""Theta over time, as a camera or a head tracker gives it."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from frontend.errors import FrontendError
from frontend.spatial.geometry import turn

_BRIDGED_SECONDS, _BRIDGED_ROWS, _HELD_SECONDS = 2.0, 5, 0.5
_FOREVER = 1e9
_LATEST_START = 1e6


class ThetaTrack:
    """`angles` in degrees at `times`, which are seconds from the start of the recording.

    An angle of None or NaN says that the face was lost. `spacing` is the usual time between rows,
    by default their median; it sets how long a gap may be and still be bridged.
    """

    def __init__(
        self,
        times: ArrayLike,
        angles: ArrayLike | Sequence[float | None],
        spacing: float | None = None,
    ) -> None:
        try:
            when, values = np.array([times, angles], float)
        except (TypeError, ValueError) as error:
            raise FrontendError("a track needs as many angles as times, all numbers") from error
        if when.ndim != 1 or not np.isfinite(when).all() or np.isinf(values).any():
            raise FrontendError("a track's times and angles must be lists of finite numbers")
        steps = np.diff(when)
        if (steps < 0).any():
            raise FrontendError("a track's times must not fall")
        if len(when) and when[0] > _LATEST_START:
            raise FrontendError(
                f"the track starts at {when[0]:.0f} s, which looks like the time of day: "
                "times must count from the start of the recording"
            )
        self.spacing = spacing or (float(np.median(steps[steps > 0])) if steps.any() else _FOREVER)
        self.times, self.angles = when[~np.isnan(values)], values[~np.isnan(values)]

    def at(self, times: np.ndarray) -> np.ndarray:
        """Angles, the short way round between rows, and NaN in gaps."""
        if not len(self.times):
            return np.full(len(times), np.nan)
        after = np.searchsorted(self.times, times, "right")
        rows = (after - 1).clip(0), after.clip(0, len(self.times) - 1)
        (start, end), (first, last) = ([own[k] for k in rows] for own in (self.times, self.angles))
        bridged = (start < end) & (
            end - start <= max(_BRIDGED_SECONDS, _BRIDGED_ROWS * self.spacing)
        )
        share = np.where(bridged, times - start, times - start > end - times)
        share = share / np.where(bridged, end - start, 1)
        held = np.minimum(abs(times - start), abs(end - times)) <= max(_HELD_SECONDS, self.spacing)
        return np.where(bridged | held, first + share * turn(first, last), np.nan)

    def span(self, start: float, end: float) -> ThetaTrack:
        """Only the rows that matter between these times."""
        first, last = np.searchsorted(self.times, [start, end])
        rows = slice(max(0, first - 1), last + 1)
        return ThetaTrack(self.times[rows], self.angles[rows], self.spacing)

    def retimed(self, start: float, speed: float = 1.0) -> ThetaTrack:
        """For the recording played at `speed`, and then cut at `start`."""
        return ThetaTrack(self.times / speed - start, self.angles, self.spacing / speed)

    def to_dict(self) -> dict[str, Any]:
        rows = {"times": self.times.round(6).tolist(), "angles": self.angles.tolist()}
        return rows | {"spacing": self.spacing}


Theta = float | ThetaTrack | Literal["unknown"] | None
"""None asks for an estimate."""


def starting_at(theta: Theta, start: float) -> Theta:
    """For audio that begins `start` seconds into a track. Any other theta stays as it is."""
    return theta.retimed(start) if isinstance(theta, ThetaTrack) else theta
