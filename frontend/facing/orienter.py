"""Estimating the size of theta from the audio."""

from dataclasses import dataclass

import numpy as np

from frontend.angles import UNKNOWN
from frontend.dereverb.course import STEP, Course
from frontend.facing.cues import BANDS, facing_cues, facing_spectrum
from frontend.facing.track import Theta, ThetaTrack
from frontend.signal.activity import fluctuates, loudness
from frontend.signal.bands import power
from frontend.signal.compute import Tensor, cores, like
from frontend.signal.layers import Layers
from frontend.signal.stored import Waveform, equal_spans

SIZE_EDGES = np.arange(0.0, 181, 10)
"""The network gives a probability to each range between these."""
TOLERANCE = 30.0

_WIDTH, _NARROW, _ACROSS, _DEPTH = 48, 8, 96, 3
_LONGEST, _SHORTEST = 7.0, 0.4
"""Seconds of a window."""


@dataclass(frozen=True)
class Orientation:
    """`confidence` is the probability that the size of theta is within 30 degrees of `theta`.

    Where nobody speaks, `theta` is None.
    """

    theta: float | None
    confidence: float

    @staticmethod
    def of(belief: np.ndarray) -> Orientation:
        """The median of the probabilities between `SIZE_EDGES`."""
        below = np.concatenate([[0], np.cumsum(belief)])
        theta = float(np.round(np.interp(0.5, below, SIZE_EDGES)))
        low, high = np.interp([theta - TOLERANCE, theta + TOLERANCE], SIZE_EDGES, below)
        return Orientation(theta, round(float(high - low), 2))


class Orienter(Layers):
    """Layers that all bands share, each with a narrow path across the bands."""

    def logits(self, cues: Tensor) -> Tensor:
        """`(..., size)` from `(..., band, cue)`."""
        x = self.dense("cues", cues, _WIDTH) + self.dense("band", like(np.eye(BANDS), cues), _WIDTH)
        for k in range(_DEPTH):
            narrow = self.dense(f"{k}.narrow", x, _NARROW).reshape(*x.shape[:-2], -1)
            whole = self.dense(f"{k}.back", self._hidden(f"{k}.across", narrow, _ACROSS), _WIDTH)
            x = x + self.dense(f"{k}.add", self._hidden(f"{k}.own", x, _WIDTH, whole), _WIDTH)
        narrow = self.dense("narrow", x, _NARROW).reshape(*x.shape[:-2], -1)
        return self.dense("size.add", self._hidden("across", narrow, _ACROSS), len(SIZE_EDGES) - 1)

    def belief(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray | None:
        """Probabilities between `SIZE_EDGES`, if there is speech in these few seconds."""
        if samples.shape[1] < _SHORTEST * sampling_rate or not samples.any():
            return None
        with cores:
            spectrum = facing_spectrum(samples, sampling_rate)
            if not fluctuates(loudness(power(spectrum[:, 0, 2:-2]))):
                return None
            logits = self.logits(facing_cues(spectrum))
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()

    def _beliefs(self, samples: Waveform, sampling_rate: int) -> dict[float, np.ndarray]:
        """By the time of its middle, that of each window with speech in it."""
        return {
            (first + end) / 2 / sampling_rate: belief
            for first, end in equal_spans(samples.shape[1], _LONGEST * sampling_rate)
            if (belief := self.belief(np.asarray(samples[:, first:end]), sampling_rate)) is not None
        }

    def orientation(self, samples: Waveform, sampling_rate: int) -> Orientation:
        beliefs = list(self._beliefs(samples, sampling_rate).values())
        return Orientation.of(np.mean(beliefs, 0)) if beliefs else Orientation(None, 0.0)

    def course(self, samples: Waveform, sampling_rate: int, theta: Theta) -> Course:
        """`theta` where it is given, and elsewhere the estimate."""
        if not (theta is None or isinstance(theta, ThetaTrack)):
            return Course.steady(None if theta == UNKNOWN else theta)
        times = np.arange(0, samples.shape[1] / sampling_rate + STEP, STEP)
        thetas = np.full(len(times), np.nan) if theta is None else theta.at(times)
        if (gaps := np.isnan(thetas)).any() and (beliefs := self._beliefs(samples, sampling_rate)):
            sizes = [Orientation.of(own).theta for own in beliefs.values()]
            thetas[gaps] = np.interp(times[gaps], list(beliefs), np.array(sizes))
        return Course(thetas)
