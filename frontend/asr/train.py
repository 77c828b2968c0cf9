"""Viterbi training of the GMM-HMM, from a flat start or from another HMM."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from tqdm import trange

from frontend.asr.features import CEPSTRA, observations
from frontend.asr.hmm import STATES_PER_PHONE, Hmm, moments
from frontend.asr.lexicon import SILENCE, Lexicon, phone_set
from frontend.asr.recognizer import Aligner
from frontend.errors import FrontendError
from frontend.parallel import Workers, batches, parallel_map

log = logging.getLogger(__name__)

_BATCH = 48
_FRAMES_PER_COMPONENT = 40
_VARIANCE_FLOOR = 0.01
_PRIOR_FRAMES = 1.0


@dataclass(frozen=True)
class Utterance:
    """`fbank` loads the features when they are needed, so a corpus never has to fit in memory."""

    id: str
    words: Sequence[str]
    frames: int
    fbank: Callable[[], torch.Tensor]


def usable(utterances: Iterable[Utterance], lexicon: Lexicon) -> Iterator[Utterance]:
    """Those that can be aligned. Each of the others is reported in the log."""
    kept = total = 0
    for utterance in utterances:
        total += 1
        missing = [word for word in utterance.words if word not in lexicon]
        if missing or not utterance.words:
            cause = f"{missing[0]!r} is not in the lexicon" if missing else "it has no transcript"
        elif len(_flat_phones(utterance, lexicon)) * STATES_PER_PHONE > utterance.frames:
            cause = "its transcript is too long for its audio"
        else:
            kept += 1
            yield utterance
            continue
        log.debug("%s is left out of training: %s", utterance.id, cause)
    if not kept:
        raise FrontendError("no training utterance can be aligned: the log gives each one's cause")
    if kept < total:
        log.warning(
            "%d of %d utterances cannot be aligned; the log names them", total - kept, total
        )


def _flat_phones(utterance: Utterance, lexicon: Lexicon) -> list[str]:
    return [SILENCE, *(phone for word in utterance.words for phone in lexicon[word][0]), SILENCE]


def _equal_alignment(utterance: Utterance, lexicon: Lexicon, phones: list[str]) -> np.ndarray:
    first = STATES_PER_PHONE * np.array([phones.index(p) for p in _flat_phones(utterance, lexicon)])
    states = (first[:, None] + np.arange(STATES_PER_PHONE)).ravel()
    return states[np.arange(utterance.frames) * len(states) // utterance.frames]


def _accumulate(
    hmm: Hmm, lexicon: Lexicon, flat: bool, utterances: Sequence[Utterance]
) -> tuple[torch.Tensor, torch.Tensor, float]:
    """Each component's summed moments, the visits to each state, and the log likelihood."""
    aligner = Aligner(hmm, {word: lexicon[word] for u in utterances for word in u.words})
    features, alignments = [], []
    for utterance in utterances:
        fbank = utterance.fbank()
        states = (
            _equal_alignment(utterance, lexicon, hmm.phones)
            if flat
            else aligner(fbank, utterance.words)
        )
        if states is None:
            continue
        features.append(observations(fbank))
        alignments.append(torch.from_numpy(states))
    sums = torch.zeros(*hmm.weights.shape, 1 + 2 * hmm.means.shape[2], dtype=torch.float64)
    if not features:
        return sums, torch.zeros(len(sums)), 0.0
    frames, path, total = torch.cat(features), torch.cat(alignments), 0.0
    for state in path.unique().tolist():
        own = frames[path == state]
        scores = hmm.component_scores(own, state)
        sums[state] = scores.double().softmax(1).T @ moments(own).double()
        total += float(scores.logsumexp(1).sum())
    return sums, path.unique_consecutive().bincount(minlength=len(sums)), total


def _update(hmm: Hmm, sums: torch.Tensor, visits: torch.Tensor) -> Hmm:
    """Maximum likelihood, with one frame's worth of the old parameters for rarely seen states."""
    old = torch.cat(
        [torch.ones_like(hmm.means[:, :, :1]), hmm.means, hmm.variances + hmm.means**2], 2
    )
    sums = sums + _PRIOR_FRAMES * old * (hmm.weights[:, :, None] + 1e-30)
    counts = sums[:, :, 0] * (hmm.weights > 0)
    means, squares = (sums[:, :, 1:] / sums[:, :, :1]).chunk(2, dim=2)
    floor = _VARIANCE_FLOOR * (sums.sum((0, 1))[-means.shape[2] :] / counts.sum())
    return Hmm(
        phones=hmm.phones,
        weights=(counts / counts.sum(1, keepdim=True)).float(),
        means=means.float(),
        variances=torch.maximum(squares - means**2, floor).float(),
        stay=(1 - (visits + 0.5) / (counts.sum(1) + 1)).clamp(0.1, 0.98).float(),
    )


def _split(hmm: Hmm, occupancy: torch.Tensor, components: int, rng: np.random.Generator) -> Hmm:
    """Halve each state's heaviest Gaussians, up to `components` or as far as its frames allow."""
    extra = components - hmm.weights.shape[1]
    weights = torch.nn.functional.pad(hmm.weights, (0, extra))
    means = torch.nn.functional.pad(hmm.means, (0, 0, 0, extra))
    variances = torch.nn.functional.pad(hmm.variances, (0, 0, 0, extra), value=1.0)
    for state, frames in enumerate(occupancy.tolist()):
        wanted = min(components, int(frames / _FRAMES_PER_COMPONENT))
        for new in range(int((weights[state] > 0).sum()), wanted):
            old = int(weights[state].argmax())
            direction = torch.from_numpy(rng.standard_normal(means.shape[2]))
            nudge = 0.1 * variances[state, old].sqrt() * direction
            weights[state, new] = weights[state, old] = weights[state, old] / 2
            variances[state, new] = variances[state, old]
            means[state, new] = means[state, old] + nudge
            means[state, old] -= nudge
    return replace(hmm, weights=weights, means=means, variances=variances)


def _flat_hmm(phones: list[str]) -> Hmm:
    shape = (len(phones) * STATES_PER_PHONE, 1, 3 * CEPSTRA)
    stay = torch.full(shape[:1], 0.75)
    return Hmm(torch.ones(shape[:2]), torch.zeros(shape), torch.ones(shape), phones, stay)


def train_hmm(
    utterances: Iterable[Utterance],
    lexicon: Lexicon,
    iterations: int,
    components: int,
    workers: Workers = 1,
    start: Hmm | None = None,
) -> Hmm:
    """Realign and re-estimate `iterations` times, each a new pass over `usable` utterances.

    From a flat start, mixtures grow to `components` Gaussians over the middle of the iterations.
    """
    hmm, rng = start or _flat_hmm(phone_set(lexicon)), np.random.default_rng(0)
    for iteration in trange(iterations, desc="HMM", disable=None, leave=False):
        accumulate = partial(_accumulate, hmm, lexicon, start is None and iteration == 0)
        sums, visits, total = torch.zeros(()), torch.zeros(()), 0.0
        for part in parallel_map(accumulate, batches(utterances, _BATCH), workers):
            sums, visits, total = sums + part[0], visits + part[1], total + part[2]
        occupancy = sums[:, :, 0].sum(1)
        log.debug("HMM iteration %d: %.3f a frame", iteration, total / float(occupancy.sum()))
        hmm = _update(hmm, sums, visits)
        growth = (iteration + 1 - 0.2 * iterations) / (0.6 * iterations)
        if start is None and growth > 0 and hmm.weights.shape[1] < components:
            hmm = _split(hmm, occupancy, round(components ** min(growth, 1)), rng)
    return hmm
