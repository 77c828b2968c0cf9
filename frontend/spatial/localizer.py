"""The learned localiser: who speaks where, in each 200 ms block."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from frontend.signal.stored import Waveform
from frontend.spatial.geometry import Array, turn
from frontend.spatial.images import AZIMUTHS, MAX_MICROPHONES, Scanner, analysis, block_count
from frontend.spatial.interference import live_channels, relative_noise
from frontend.spatial.network import CONTEXT, Network, relative_levels
from frontend.spatial.tracking import Heard, link

MAX_TALKERS = 3
"""At once."""

ANYWHERE, FURTHER = -0.6, -0.6
"""The logits above which someone speaks, and above which a further peak is a further talker."""

_APART = 15.0
_BLOCKS_AT_ONCE = 300


@dataclass(frozen=True)
class Verdicts:
    """Logits of a talker at each azimuth `(block, azimuth)`, and anywhere `(block,)`."""

    array: Array
    here: np.ndarray
    anywhere: np.ndarray

    def azimuths(self, limit: int = MAX_TALKERS, further: float = FURTHER) -> list[list[float]]:
        """Each block's peaks, highest first, placed between the cells by a parabola."""
        left, right = (np.roll(self.here, step, 1) for step in (1, -1))
        heights = np.where((self.here > left) & (self.here >= right), self.here, -np.inf)
        offsets = (right - left) / np.maximum(2 * (2 * self.here - left - right), 1e-9)
        cells = np.argsort(-heights, 1)[:, : 2 * limit]
        places = AZIMUTHS[cells] + AZIMUTHS[1] * np.take_along_axis(offsets, cells, 1)
        peaks = zip(self.array.fold(places), np.take_along_axis(heights, cells, 1), strict=True)
        blocks: list[list[float]] = []
        for anywhere, (own, height) in zip(self.anywhere, peaks, strict=True):
            found = [float(own[0])] if anywhere > ANYWHERE and np.isfinite(height[0]) else []
            for azimuth in own[1:][height[1:] > further] if found else ():
                if len(found) < limit and np.abs(turn(azimuth, np.array(found))).min() >= _APART:
                    found.append(float(azimuth))
            blocks.append(found)
        return blocks


@lru_cache(maxsize=4)
def _scanner(array: Array, sampling_rate: int) -> Scanner:
    return Scanner(array, sampling_rate)


def _microphones(samples: Waveform) -> np.ndarray:
    used = live_channels(samples)
    return used[np.linspace(0, len(used) - 1, min(len(used), MAX_MICROPHONES)).astype(int)]


def judge(
    network: Network,
    samples: Waveform,
    sampling_rate: int,
    array: Array,
    noise: np.ndarray | None = None,
    context: bool = True,
) -> Verdicts:
    """Without `context`, each block is judged alone. `noise` is a recording to discount."""
    count = block_count(samples.shape[1], sampling_rate)
    here, anywhere = np.zeros((count, len(AZIMUTHS)), np.float32), np.full(count, -np.inf)
    used = _microphones(samples)
    if len(used) < 2 or not count:
        return Verdicts(array, here, anywhere)
    if len(used) < len(array):
        array, noise = array.subset(used), None if noise is None else noise[used]
        samples = samples[used]
    if noise is None:
        scanner = _scanner(array, sampling_rate)
    else:
        covariance = relative_noise(noise, samples, analysis(sampling_rate))
        scanner = Scanner(array, sampling_rate, covariance)
    images = scanner.images(samples, network.weigh)
    levels = relative_levels(images.powers)
    for start in range(0, count, _BLOCKS_AT_ONCE):
        first = max(0, start - CONTEXT * context)
        heard = slice(first, start + _BLOCKS_AT_ONCE + CONTEXT * context)
        x = network.alone(images.maps[heard].astype(np.float32), images.summaries[heard])
        if context:
            x = network.in_context(x, levels[heard])
        kept = slice(start, start + _BLOCKS_AT_ONCE)
        here[kept], anywhere[kept] = network.verdict(
            "context" if context else "alone", x[start - first :][:_BLOCKS_AT_ONCE]
        )
    return Verdicts(array, here, np.where(images.powers > 0, anywhere, -np.inf))


class LiveJudge:
    """Judges each block as the last of a recording: in the context of those before it."""

    def __init__(self, network: Network, array: Array, sampling_rate: int) -> None:
        self._network, self._rate = network, sampling_rate
        self._subset = lru_cache(maxsize=4)(lambda *used: array.subset(np.array(used)))
        self._heard: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=CONTEXT + 1)

    def __call__(self, block: np.ndarray) -> list[float]:
        """The azimuths of those who speak in it."""
        network, used = self._network, _microphones(block)
        if len(used) < 2 or not block.any():
            return []
        array = self._subset(*used)
        images = _scanner(array, self._rate).images(block[used], network.weigh)
        alone = network.alone(images.maps.astype(np.float32), images.summaries)
        self._heard.append((alone, images.powers))
        past, powers = map(np.concatenate, zip(*self._heard, strict=True))
        x = network.in_context(past, relative_levels(powers))[-1:]
        return Verdicts(array, *network.verdict("context", x)).azimuths()[0]


def track(verdicts: Verdicts, talkers: int | None = None) -> list[Heard]:
    """If the number of `talkers` is known, fainter peaks count until there are that many tracks."""
    for further in FURTHER - np.arange(4):
        blocks = link(verdicts.azimuths(min(talkers or MAX_TALKERS, MAX_TALKERS), further))
        if len(set().union(*blocks)) >= (talkers or 0):
            break
    return blocks
