"""What a few seconds of audio say about theta, in a form that is the same for every array.

A head shades high frequencies more than low ones, so turning away tilts the spectrum of the direct
sound against that of the reverberation. Comparing those two cancels the colour of the voice and of
the microphones. Bins are sorted by how fast their level rises: onsets are mostly direct sound, and
decays are the room.
"""

import numpy as np

from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import power, triangles
from frontend.signal.compute import in_parts
from frontend.signal.matrices import adjoint, inverse_root, loaded, mean_diagonal
from frontend.spatial.beamform import beam_stft
from frontend.spatial.geometry import steering_vectors
from frontend.spatial.interference import live_channels
from frontend.spatial.srp import blind_delays

BANDS = 16
MAX_MICROPHONES = 8

_BINS, _SPACING = 250, 31.25
_POOL = triangles(np.sqrt(np.arange(_BINS) * _SPACING), np.linspace(150**0.5, 7300**0.5, BANDS)).T
_POOL[:, :3] = 0
_POOL /= _POOL.sum(1, keepdims=True)
_RISES = np.array([-8, 0, 8, 16], np.float32)
"""In dB over the two frames before: the centres of the classes of bins."""
_LAGS = (1, 2, 4, 8, 16)
_RANGE, _FAINT, _SILENT = 1e-7, 1e-5, 1e-15
_LOADING = 0.03
_HIGH = 2500.0
_BINS_AT_ONCE = 16


def _earlier(x: np.ndarray, lag: int) -> np.ndarray:
    return np.concatenate([x[:, :1].repeat(lag, 1), x], 1)[:, :-lag]


def _classes(level: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """`(class, freq, frame)` weights. Bins near the noise `floor` are in no class."""
    before = (_earlier(level, 1) + _earlier(level, 2)) / 2
    rise = (10 * np.log10(level / before)).clip(_RISES[0], _RISES[-1])
    loud = (1 - 3 * floor / np.maximum(level, before)).clip(0, 1)
    return loud * (1 - abs(rise - _RISES[:, None, None]) / (_RISES[1] - _RISES[0])).clip(0, 1)


def _envelope_cues(level: np.ndarray, floor: np.ndarray) -> list[np.ndarray]:
    """How far each band's level rises and falls over each lag, and how far it ranges."""
    logs = np.log(_POOL @ level)
    loud, rows = np.log(_POOL @ level / (_POOL @ floor)).clip(0, 4) + 0.01, []
    for lag in _LAGS:
        change, weights = (logs - _earlier(logs, lag)) / lag**0.5, _earlier(loud, lag)
        weights = weights / weights.sum(1, keepdims=True)
        for part in (change.clip(0, np.inf), (-change).clip(0, np.inf)):
            fourth = np.square(np.square(part))
            rows += [np.vecdot(weights, part), np.vecdot(weights, fourth) ** 0.25]
    return [*rows, *(np.quantile(logs, (0.25, 0.5, 0.75, 0.95), 1) - logs.max(1)) / 4]


def _spatial_cues(spectrum: np.ndarray, scale: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Each class's share of plane waves from the talker, and from where the treble comes most.

    The decays stand in for a model of diffuse sound, so no geometry is needed.
    """
    _, count, frames = spectrum.shape

    def covariances(bins: slice) -> np.ndarray:
        own = spectrum[bins, None]
        return (own * (weights[:, bins] * scale[bins]).swapaxes(0, 1)[:, :, None]) @ adjoint(own)

    classes = in_parts(covariances, spectrum, _BINS_AT_ONCE).swapaxes(0, 1) / frames
    stft = beam_stft(SAMPLING_RATE)
    onsets = np.zeros((len(stft.frequencies), count, count), np.complex64)
    onsets[:_BINS] = classes[-1] + 0.4 * classes[-2]
    treble = onsets * (stft.frequencies > _HIGH)[:, None, None]
    delays = np.stack([blind_delays(own, stft) for own in (onsets, treble)], 1)
    waves = steering_vectors(delays, np.arange(_BINS) * _SPACING)
    late = loaded(classes[0] + classes[1] + _FAINT * np.eye(count, dtype=np.float32), _LOADING)
    white = inverse_root(late / mean_diagonal(late))
    inverse, gain = adjoint(white) @ white, power(white @ waves).sum(1)

    def passed(beams: np.ndarray) -> np.ndarray:
        return _POOL @ (beams.conj() * (classes @ beams)).sum(2).real

    mass = weights.mean(2) @ _POOL.T + _FAINT
    total = (classes * inverse.conj()).sum((2, 3)).real @ _POOL.T + _FAINT
    matches = (count * passed(inverse @ waves / np.sqrt(gain[:, None])) / total[..., None] - 1) / (
        count - 1
    )
    return [
        *2 * matches.transpose(2, 0, 1).reshape(-1, BANDS),
        *np.log(matches[..., 0].clip(0) + 0.03) / 2,
        *2 * passed(waves)[..., 0] / count**2 / mass,
        *np.log(total / mass / count).clip(-3, 3),
        *np.log(_POOL @ gain / count).T,
    ]


_SPATIAL = 5 * len(_RISES) + 2


def facing_spectrum(samples: np.ndarray, sampling_rate: int) -> np.ndarray:
    """Of audio that is not all zeros: the same bins at any rate, less digital silence."""
    stft, used = beam_stft(sampling_rate), live_channels(samples, any_copy=True)
    own = samples[used[:: -(-len(used) // MAX_MICROPHONES)]]
    heard = stft.spectrum(own / np.abs(own).max())[:_BINS]
    if len(heard) < _BINS:
        heard = np.pad(heard, ((0, _BINS - len(heard)), (0, 0), (0, 0)))
    sounding = abs(heard[::16, 0]).max(0) > _SILENT
    return heard if sounding.all() else heard[:, :, sounding]


def facing_cues(spectrum: np.ndarray) -> np.ndarray:
    """`(band, cue)`, from a `facing_spectrum`."""
    fine, count = power(spectrum).mean(1), spectrum.shape[1]
    level = fine / fine.mean() + _RANGE
    level[1:-1] += (level[2:] + level[:-2]) / 2
    floor = np.quantile(level, 0.1, 1, keepdims=True, method="lower")
    weights, logs = _classes(level, floor), np.log(level)
    mass = weights.mean(2) @ _POOL.T + _FAINT
    mean = _POOL @ np.log(level.mean(1))
    rows = [
        *np.log(mass) / 3 + 1,
        *(((weights * logs).mean(2) @ _POOL.T + _FAINT * mean) / mass - mean) / 2,
        (_POOL @ np.log(floor[:, 0]) - mean) / 4 + 1,
        mean / 4,
        *_envelope_cues(level, floor),
        *np.outer([count > 1, 2 / count, np.log(fine.shape[1] / 300)], np.ones(BANDS)),
    ]
    if count == 1:
        return np.pad(np.array(rows, np.float32).T, ((0, 0), (0, _SPATIAL)))
    scale = 1 / (fine + _RANGE * fine.mean())
    return np.array([*rows, *_spatial_cues(spectrum, scale, weights)], np.float32).T
