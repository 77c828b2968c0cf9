"""Directional images of 200 ms blocks, in a form that is the same for every array.

As in Takeda and Komatani (2016), each band's image holds the match between the sound and one
activator a direction. Here the activators are the array's steering vectors, and both sides are
whitened against diffuse sound.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from frontend.signal.bands import power
from frontend.signal.matrices import whitener
from frontend.signal.stft import Stft
from frontend.signal.stored import Waveform
from frontend.spatial.geometry import Array

BLOCKS_PER_SECOND = 5
AZIMUTHS = np.arange(0.0, 360, 5)
BANDS = 12
MAX_MICROPHONES = 16

_FIRST_BIN, _BINS = 3, 96
_ELEVATIONS = np.array([0.0, 25, 45, -25])
_LOADING = 0.03
_NOISE_WEIGHT = 2.0
_FLOOR = 1e-5
_BLOCKS_AT_ONCE = 10


def analysis(sampling_rate: int) -> Stft:
    """16 ms windows, so that the bins are 62.5 Hz apart at any rate."""
    return Stft(sampling_rate, overlap=2, shift=0.008)


def block_count(length: int, sampling_rate: int) -> int:
    return -(-length * BLOCKS_PER_SECOND // sampling_rate)


def _in_range(values: np.ndarray) -> np.ndarray:
    """The bins from 190 to 6,100 Hz. Those that a low sampling rate lacks are zero."""
    kept = values[_FIRST_BIN : _FIRST_BIN + _BINS]
    padded = np.zeros((_BINS, *values.shape[1:]), values.dtype)
    padded[: len(kept)] = kept
    return padded


def _shifted(values: np.ndarray, step: int, axis: int) -> np.ndarray:
    """Each entry's neighbour `step` on, or the last one that there is."""
    return values.take(np.arange(values.shape[axis]) + step, axis, mode="clip")


@dataclass(frozen=True)
class Bins:
    """`directions` is a few blocks' whitened spectrum `(bin, channel, block, frame)`, of norm 1.

    `cues` is `(cue, bin, block, frame)`, and says whether a bin holds direct sound. `levels` is the
    log power `(bin, block, frame)` over its block's, and `powers` is each block's own.
    """

    directions: np.ndarray
    cues: np.ndarray
    levels: np.ndarray
    powers: np.ndarray


@dataclass(frozen=True)
class Images:
    """`maps` is `(block, azimuth, map)`, `summaries` `(block, value)`, `powers` `(block,)`."""

    maps: np.ndarray
    summaries: np.ndarray
    powers: np.ndarray


class Scanner:
    """`noise` is a covariance to discount, from `relative_noise` on `analysis(sampling_rate)`."""

    def __init__(self, array: Array, sampling_rate: int, noise: np.ndarray | None = None) -> None:
        self._stft, self._array, count = analysis(sampling_rate), array, len(array)
        self._frequencies = (_FIRST_BIN + np.arange(_BINS)) * self._stft.frequencies[1]
        field = array.coherence(self._frequencies) + _LOADING * np.eye(count)
        self._whitener = whitener(
            field if noise is None else field + _NOISE_WEIGHT * _in_range(noise)
        )
        # A line array hears a raised talker as one nearer to its broadside.
        elevations = _ELEVATIONS if array.sector[1] == 360 else _ELEVATIONS[:1]
        grid = self.activators(AZIMUTHS, elevations[:, None])
        grid = grid[:, [k for k in range(len(elevations)) if not _repeats(grid, k)]]
        outer = grid[..., :, None] * grid[..., None, :].conj()
        # Re + Im keeps all of a Hermitian matrix, and keeps inner products, in half the numbers.
        packed = self._above_chance(outer.real + outer.imag, np.eye(count, dtype=np.float32))
        packed = packed.reshape(_BINS, -1, count * count).transpose(0, 2, 1)
        self._activators = packed.reshape(BANDS, -1, packed.shape[2])
        nearby = power((grid[:, 0] * np.roll(grid[:, 0], 3, 1).conj()).sum(2))
        self._resolution = np.sqrt(np.abs(1 - nearby.reshape(BANDS, -1).mean(1)))

    def activators(self, azimuth: np.ndarray, elevation: np.ndarray | float) -> np.ndarray:
        """`(bin, ..., channel)` whitened steering vectors of unit norm."""
        steering = self._array.steering(self._frequencies, azimuth, elevation)
        flat = steering.reshape(_BINS, -1, len(self._array)) @ self._whitener.transpose(0, 2, 1)
        return (flat / np.linalg.norm(flat, axis=2, keepdims=True)).reshape(steering.shape)

    def _above_chance(self, match: np.ndarray, unit: np.ndarray | float = 1.0) -> np.ndarray:
        """|aᴴx|² scaled so that it is 0 for diffuse sound and 1 for a plane wave."""
        count = len(self._array)
        return (count * match - unit) / (count - 1)

    def match(self, bins: Bins, azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
        """`(direction, bin, block, frame)`: how well each bin fits each of some directions."""
        vectors = self.activators(azimuths, elevations).conj()
        return self._above_chance(power(np.einsum("fdm,fmnt->dfnt", vectors, bins.directions)))

    def bins(self, samples: Waveform) -> Iterator[Bins]:
        """A few blocks at a time. No block hears another, and the last is filled with silence."""
        rate = self._stft.sampling_rate
        size, count = rate // BLOCKS_PER_SECOND, block_count(samples.shape[1], rate)
        for first in range(0, count, _BLOCKS_AT_ONCE):
            blocks = np.zeros((len(samples), min(_BLOCKS_AT_ONCE, count - first), size), np.float32)
            starts = (first + np.arange(blocks.shape[1])) * rate // BLOCKS_PER_SECOND
            span = samples[:, starts[0] : starts[-1] + size]
            for k, start in enumerate(starts - starts[0]):
                piece = span[:, start : start + size]
                blocks[:, k, : piece.shape[1]] = piece
            yield self._bins(blocks)

    def _bins(self, blocks: np.ndarray) -> Bins:
        channels, count, size = blocks.shape
        peaks = np.maximum(blocks.max((0, 2)), -blocks.min((0, 2)))
        flat = (blocks / np.where(peaks > 0, peaks, 1)[:, None]).reshape(-1, size)
        spectrum = _in_range(self._stft.analyze(flat, flat[:, :0])[0]).reshape(_BINS, channels, -1)
        white = self._whitener @ spectrum
        raw, level = (power(x).sum(1).reshape(_BINS, count, -1) for x in (spectrum, white))
        mean = raw.mean((0, 2))
        floor = (_FLOOR * mean + 1e-20)[:, None]
        directions = white.reshape(_BINS, channels, count, -1) * ((level + floor) ** -0.5)[:, None]
        levels = np.log((level + floor) / (floor / _FLOOR))
        cues = self._cues(directions, levels, np.log((level + floor) / (raw + floor)))
        return Bins(directions, cues, levels, mean * peaks.astype(float) ** 2)

    def _cues(self, directions: np.ndarray, levels: np.ndarray, gain: np.ndarray) -> np.ndarray:
        """Direct sound has a rising level, and looks the same in neighbouring bins."""
        cues = [(levels - _shifted(levels, step, 2)) / 2 for step in (-1, -2, -4, -8, 2)]
        rise = cues[1].clip(0)
        cues += [(_shifted(rise, -2, 0) + _shifted(rise, 2, 0)) / 2, rise.mean(0)]
        cues += [(levels - levels.mean(2, keepdims=True)) / 2, levels / 4, gain]
        conjugate = directions.conj()
        for step, axis in ((2, 0), (1, 3)):
            alike = power((conjugate * _shifted(directions, step, axis)).sum(1))
            alike = 2 * self._above_chance(alike)
            cues += [alike, _shifted(alike, -step, min(axis, 2))]
        position = np.linspace(0, 2, _BINS)[:, None, None]
        resolution = np.repeat(self._resolution, _BINS // BANDS)[:, None, None]
        cues += [position, 2 * resolution, np.array(2 / len(self._array))]
        stacked = np.empty((len(cues), *levels.shape), np.float32)
        for row, cue in zip(stacked, cues, strict=True):
            row[:] = cue
        return stacked

    def images(self, samples: Waveform, weigh: Callable[[np.ndarray], np.ndarray]) -> Images:
        """`weigh` turns cues into each bin's share of direct sound."""
        parts = [self._images(bins, weigh(bins.cues)) for bins in self.bins(samples)]
        return Images(*map(np.concatenate, zip(*parts, strict=True)))

    def _images(self, bins: Bins, direct: np.ndarray) -> tuple[np.ndarray, ...]:
        """Three weightings, from all bins nearly alike to the few clearest ones alone."""
        _, channels, count, frames = bins.directions.shape
        cubed = direct * direct * direct
        weights = np.stack([direct, cubed, cubed * cubed], 2)
        x = bins.directions.transpose(0, 2, 1, 3)
        left = np.concatenate([x.real + x.imag, x.imag - x.real], 3)
        right = np.concatenate([x.real, x.imag], 3)
        weighted = left[:, :, None] * np.tile(weights, 2)[:, :, :, None]
        packed = weighted.reshape(_BINS, count, -1, 2 * frames) @ right.swapaxes(2, 3)
        packed = packed.reshape(BANDS, _BINS // BANDS, 3 * count, -1).transpose(0, 2, 1, 3)
        responses = packed.reshape(BANDS, 3 * count, -1) @ self._activators
        responses = responses.reshape(BANDS, count, 3, -1, len(AZIMUTHS)).max(3)
        mass = weights.reshape(BANDS, -1, count, 3, frames).sum(1).sum(3) + 1e-12
        maps = responses / mass.mean(0)[:, :, None]
        maps = (maps * np.exp(np.log(np.abs(maps) + 1e-30) / -3)).transpose(1, 3, 0, 2)
        fine = bins.levels.reshape(2 * BANDS, -1, count, frames).mean(1)
        summaries = [
            np.log(mass + 1e-4).transpose(0, 2, 1).reshape(-1, count) / 4,
            fine.mean(2) / 4,
            fine.std(2),
            np.tile(np.hstack([self._resolution, 2 / channels])[:, None], count),
        ]
        return (
            maps.reshape(count, len(AZIMUTHS), -1).astype(np.float16),
            np.concatenate(summaries, dtype=np.float32).T,
            bins.powers,
        )


def _repeats(grid: np.ndarray, k: int) -> bool:
    """A flat array cannot tell above from below, and a measured one has one elevation."""
    return any(np.allclose(grid[::16, k], grid[::16, j], atol=1e-3) for j in range(k))
