"""Live audio: blocks of any size in, and one dereverberated channel out."""

from collections import deque
from itertools import islice

import numpy as np

from frontend.angles import UNKNOWN
from frontend.arrays import load_array
from frontend.chain import Chain
from frontend.dereverb.estimator import chain_stft
from frontend.errors import FrontendError
from frontend.facing.orienter import Orientation, Orienter
from frontend.facing.reading import parse_theta
from frontend.facing.track import Theta, ThetaTrack
from frontend.files import PathLike
from frontend.live import LiveChain
from frontend.model import load_model, network_parameters
from frontend.signal.compute import cores
from frontend.signal.limits import check_audio, check_rate, check_size
from frontend.spatial.follower import Follower
from frontend.spatial.geometry import Array
from frontend.spatial.images import BLOCKS_PER_SECOND
from frontend.spatial.interference import live_channels
from frontend.spatial.localizer import LiveJudge
from frontend.spatial.network import Network

MAX_LEVEL = 2.0**32

_ORIENTED_EVERY, _ORIENTED_FROM = 125, 250
"""Frames: 2 s and 4 s."""


class Stream:
    """The default chain, causally. How the input is cut into blocks does not change the output.

    `channels` is the input's count: by default the array's microphones, or else one. `theta` is as
    for `Frontend.enhance`, and may be set at any time, from any thread. `azimuth` is where the beam
    points, if an array has found a talker. While no theta is given, `orientation` is its estimate.
    """

    def __init__(
        self,
        array: PathLike | Array | None = None,
        sampling_rate: int = 16000,
        channels: int | None = None,
        theta: Theta | PathLike = None,
        model: PathLike | None = None,
    ) -> None:
        geometry, own = None if array is None else load_array(array), load_model(model)
        self.channels = (len(geometry) if geometry else 1) if channels is None else channels
        check_size(self.channels, 0)
        check_rate(sampling_rate)
        self._rows = geometry.channels(self.channels) if geometry else list(range(self.channels))
        self._stft, count = chain_stft(sampling_rate), len(self._rows)
        chain = Chain.of(network_parameters(own, "live"), own.tuning, "cpu")
        self._chain = LiveChain(chain, self._stft, count, geometry)
        self._orienter = Orienter.of(network_parameters(own, "orienter"))
        self._finding: tuple[LiveJudge, Follower] | None = None
        if geometry and count > 1:
            network = Network.of(network_parameters(own, "localizer"))
            self._finding = LiveJudge(network, geometry, sampling_rate), Follower(geometry)
        self._waiting = np.zeros((count, 0), np.float32)
        self._input, self._output = self._stft.initial_state(count), self._stft.initial_state(1)
        self._recent: deque[np.ndarray] = deque(maxlen=_ORIENTED_FROM)
        self._frames, self._ended, self._heard = 0, False, False
        self.azimuth: float | None = None
        self.orientation = Orientation(None, 0.0)
        self.theta = theta

    @property
    def theta(self) -> Theta:
        return self._theta

    @theta.setter
    def theta(self, value: Theta | PathLike) -> None:
        self._theta = parse_theta(value)

    @property
    def hop(self) -> int:
        """Output comes this many samples at a time."""
        return self._stft.hop

    @property
    def delay(self) -> float:
        """The most seconds of further input that a sample waits for."""
        return self._stft.size / self._stft.sampling_rate

    def process(self, block: np.ndarray) -> np.ndarray:
        """The `(sample,)` output that this `(channel, sample)` block completes.

        Output sample n belongs to input sample n. A block that is refused changes nothing.
        """
        if self._ended:
            raise FrontendError("the stream has been flushed: make a new one")
        block = check_audio(np.asarray(block), self._stft.sampling_rate)
        if len(block) != self.channels:
            raise FrontendError(
                f"the block has {len(block)} channels, and the stream {self.channels}; "
                "its shape must be (channel, sample)"
            )
        if np.abs(block).max(initial=0) > MAX_LEVEL:
            raise FrontendError(f"the block has samples beyond {MAX_LEVEL:.0f}")
        samples, hop = np.concatenate([self._waiting, block[self._rows]], 1), self._stft.hop
        starts = range(0, samples.shape[1] - hop + 1, hop)
        self._waiting = samples[:, len(starts) * hop :].copy()
        if not starts:
            return np.zeros(0, np.float32)
        with cores:
            return np.concatenate([self._step(samples[:, k : k + hop].copy()) for k in starts])

    def flush(self) -> np.ndarray:
        """The rest of the output, which then is as long as the input. This ends the stream."""
        stft, waiting = self._stft, self._waiting.shape[1]
        owed = waiting + min(self._frames * stft.hop, stft.delay)
        rest = self.process(np.zeros((self.channels, stft.size - waiting), np.float32))
        self._ended = True
        return rest[:owed]

    def _step(self, hop: np.ndarray) -> np.ndarray:
        self._recent.append(hop)
        self._frames += 1
        self._listen()
        spectrum, self._input = self._stft.analyze(hop, self._input)
        clean = self._chain(np.ascontiguousarray(spectrum[:, :, 0]), self._angle())
        samples, self._output = self._stft.synthesize(clean[:, None], self._output)
        return samples[0, : 0 if self._frames < self._stft.overlap else None]

    def _last(self, length: int) -> np.ndarray:
        hops = list(islice(reversed(self._recent), -(-length // self._stft.hop)))
        return np.concatenate(hops[::-1], 1)[:, -length:]

    def _listen(self) -> None:
        """At the end of each of the localiser's blocks, see who speaks and which channels work."""
        size, hop = self._stft.sampling_rate // BLOCKS_PER_SECOND, self._stft.hop
        due = self._frames * hop % size < hop
        if len(self._rows) == 1 or (self._heard and not due):
            return
        if (block := self._last(size)).any():
            self._chain.use(live_channels(block, any_copy=True))
            self._heard = True
        if due and self._finding:
            judge, follow = self._finding
            azimuths, moved = follow(judge(block))
            if azimuths:
                self._chain.aim(azimuths, moved)
                self.azimuth = azimuths[0]

    def _angle(self) -> float:
        """Theta in this frame, or NaN."""
        theta, stft = self._theta, self._stft
        if isinstance(theta, ThetaTrack):
            theta = float(theta.at(stft.centres(self._frames - 1, 1))[0])
        if theta == UNKNOWN:
            return np.nan
        if theta is not None and not np.isnan(theta):
            return theta
        if self._frames % _ORIENTED_EVERY == 0:
            recent = self._last(_ORIENTED_FROM * stft.hop)
            if (belief := self._orienter.belief(recent, stft.sampling_rate)) is not None:
                self.orientation = Orientation.of(belief)
        return np.nan if self.orientation.theta is None else self.orientation.theta
