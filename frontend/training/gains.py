"""The gain tables of equation 14, and the equaliser of row E."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from frontend.dereverb.gain_table import BACK_OFF, KNOTS, knot_weights, template
from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import BANDS, band_power
from frontend.signal.stft import Stft
from frontend.training.example import Example

_PRIOR_UTTERANCES = 3
_LIMIT = np.log(10)
"""Gains stay within 20 dB."""
_TINY = 1e-20


def _magnitudes(example: Example) -> np.ndarray:
    """`(band, frame)`, on the frames of the alignment."""
    stft = Stft(SAMPLING_RATE)
    first = stft.delay // stft.hop // 2
    return np.sqrt(
        band_power(example.samples, stft)[:, first : first + len(example.states)], dtype=float
    )


def _means(magnitudes: np.ndarray, units: np.ndarray, count: int) -> np.ndarray:
    """`(band, unit)` mean over each unit's frames, or NaN if it has none."""
    sums = np.array([np.bincount(units, band, count) for band in magnitudes])
    frames = np.bincount(units, minlength=count)
    return sums / np.where(frames > 0, frames, np.nan)


def _runs(example: Example) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The states in the order visited, each frame's visit, and the visits' mean magnitudes."""
    starts = np.diff(example.states, prepend=-1) != 0
    visits = np.cumsum(starts) - 1
    return (
        example.states[starts].tolist(),
        visits,
        _means(_magnitudes(example), visits, visits[-1] + 1),
    )


def _paired(frontal: Example, turned: Example) -> tuple[np.ndarray, np.ndarray]:
    """For each frame of `turned`, the same sound's magnitude in both; NaN where it has no match."""
    (states_a, _, means_a), (states_b, visits, means_b) = _runs(frontal), _runs(turned)
    target = np.full_like(means_b, np.nan)
    for a, b, size in SequenceMatcher(
        None, states_a, states_b, autojunk=False
    ).get_matching_blocks():
        target[:, b : b + size] = means_a[:, a : a + size]
    return target[:, visits], means_b[:, visits]


def _by_state(examples: Sequence[Example], count: int) -> np.ndarray:
    magnitudes = np.concatenate([_magnitudes(example) for example in examples], axis=1)
    return _means(magnitudes, np.concatenate([example.states for example in examples]), count)


def _correspondences(
    frontal: Sequence[Example], turned: Sequence[Example]
) -> list[tuple[Example, np.ndarray, np.ndarray]]:
    """Viterbi-aligned pairs if most of `turned` has a frontal twin, or else means by state."""
    twins = {example.take: example for example in frontal if example.take is not None}
    paired = [example for example in turned if example.take in twins]
    if 2 * len(paired) > len(turned):
        return [(example, *_paired(twins[example.take], example)) for example in paired]
    count = 1 + max(example.states.max() for example in (*frontal, *turned))
    target, source = _by_state(frontal, count), _by_state(turned, count)
    return [(example, target[:, example.states], source[:, example.states]) for example in turned]


def _log_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.clip(np.log((numerator + _TINY) / (denominator + _TINY)), -_LIMIT, _LIMIT)


def fit_gain_table(frontal: Sequence[Example], turned: Sequence[Example]) -> np.ndarray:
    """The least-squares gain from `turned` to `frontal`, by template, band and knot.

    Every utterance counts alike, however loud. Each knot also gets a few utterances' worth of the
    back-off gain, so that a template with little data stays near it.
    """
    sums, count = np.zeros((2, BACK_OFF + 1, BANDS, KNOTS)), 0
    for example, target, source in _correspondences(frontal, turned):
        terms = np.nan_to_num([target * source, np.where(np.isnan(target), 0, source**2)])
        terms /= terms[1].sum(1, keepdims=True) + _TINY
        duration = example.samples.shape[1] / SAMPLING_RATE
        sums[:, template(duration)] += terms @ knot_weights(len(example.states))
        count += 1
    overall = sums.sum((1, 3), keepdims=True) / (count * KNOTS)
    sums[:, BACK_OFF] = 0
    return _log_ratio(*(sums + _PRIOR_UTTERANCES * overall))


def fit_equalizer(frontal: Sequence[Example], turned: Sequence[Example]) -> np.ndarray:
    """Each band's log gain from the long-term spectrum of `turned` to that of `frontal`."""
    takes = {example.take for example in turned}
    twins = [example for example in frontal if example.take in takes]
    spectra = [
        np.mean([np.log((_magnitudes(example) ** 2).mean(1) + _TINY) for example in examples], 0)
        for examples in (twins if 2 * len(twins) > len(turned) else frontal, turned)
    ]
    return np.clip((spectra[0] - spectra[1]) / 2, -_LIMIT, _LIMIT)
