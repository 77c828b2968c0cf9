"""Tuning a model to the user's room and array, from a few minutes of their recordings."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from frontend.angles import FILE_NAME
from frontend.asr.likelihood import likelihood_of
from frontend.asr.pretrained import recognize
from frontend.asr.scoring import count_errors
from frontend.chain import Estimate
from frontend.errors import FrontendError
from frontend.files import read_table, refuse_to_overwrite
from frontend.interop import kaldi
from frontend.interop.audio import at_rate
from frontend.interop.inputs import file_names, kind_of, map_utterances
from frontend.interop.job import Job
from frontend.interop.loading import load_cuts
from frontend.interop.utterances import holds, utterances
from frontend.model import copy_model, save_with_network
from frontend.pipeline import Frontend
from frontend.signal import SAMPLING_RATE
from frontend.signal.stored import Waveform
from frontend.training.tuning import Spoken, Trial, fit_tuning, waveform

log = logging.getLogger(__name__)

MOST_SECONDS, FEWEST_UTTERANCES = 300, 9

_PIECE, _LONGEST = 8, 29
"""Seconds: of the pieces that a long recording is cut into, and of a transcribed utterance."""


@dataclass(frozen=True)
class Recognizers:
    """The `judge`'s likelihood is raised, and `first_pass` supplies missing transcripts.

    They should differ: a recogniser's own errors fit the audio that it made them on, so that by
    its own transcripts no change looks like a gain.
    """

    language: str
    judge: str
    first_pass: str

    @staticmethod
    def of(language: str, judge: str | None = None, first_pass: str | None = None) -> Recognizers:
        usual = "facebook/wav2vec2-base-960h" if language == "en" else "openai/whisper-base"
        return Recognizers(language, judge or usual, first_pass or "openai/whisper-small")


def _texts(source: str, text: Path | None) -> dict[str, str]:
    if text is not None:
        return {key: own for key, (_, own) in read_table(text, key_pattern=FILE_NAME).items()}
    if (kind := kind_of(source)) == "manifest":
        found = ((cut, *own) for cut in load_cuts(source) for own in utterances(cut))
        return {key: own.text for cut, key, own in found if own.text and holds(cut, own)}
    return kaldi.read_values(Path(source, "text")) if kind == "kaldi" else {}


def _audio(job: Job, samples: Waveform, rate: int) -> np.ndarray:
    """No more than can be used."""
    if job.frontend.array is not None:
        job.frontend.array.channels(len(samples))
    return at_rate(np.asarray(samples[:, : MOST_SECONDS * rate]), rate, SAMPLING_RATE)


def _pieces(
    source: str, texts: Mapping[str, str], job: Job
) -> Iterator[tuple[np.ndarray, str | None]]:
    """Audio with its transcript, or else in pieces to decode, until there is enough."""
    left = MOST_SECONDS * SAMPLING_RATE
    for key, samples in map_utterances(_audio, source, job):
        text = next((texts[own] for own in file_names(Path(key)) if texts.get(own)), None)
        if text and samples.shape[1] <= _LONGEST * SAMPLING_RATE:
            yield samples, text
        else:
            samples = samples[:, :left]
            count = max(1, round(samples.shape[1] / SAMPLING_RATE / _PIECE))
            yield from ((own, None) for own in np.array_split(samples, count, 1))
        if (left := left - samples.shape[1]) <= 0:
            log.info("the first %d s are enough", MOST_SECONDS)
            return


def _first_pass(estimate: Estimate, frontend: Frontend, recognizers: Recognizers) -> str:
    wave = waveform(estimate, frontend.model.tuning).numpy()
    heard = recognize(recognizers.first_pass, recognizers.language, wave)
    return "" if heard.runaway else heard.text


def _errors(recognizers: Recognizers, text: str, wave: np.ndarray) -> int:
    heard = recognize(recognizers.judge, recognizers.language, wave).text
    return count_errors(text, heard, "word" if " " in text.strip() else "char")[0]


def _spoken(
    source: str, texts: Mapping[str, str], job: Job, recognizers: Recognizers
) -> list[Spoken]:
    frontend, heard = job.frontend, []
    for samples, text in _pieces(source, texts, job):
        if frontend.orient(samples, SAMPLING_RATE).theta is not None:
            estimate = frontend.estimate(samples, SAMPLING_RATE)
            heard.append((estimate, text or _first_pass(estimate, frontend, recognizers), not text))
    likelihood = partial(likelihood_of, recognizers.judge, recognizers.language)
    spoken = [
        Spoken(estimate, own, partial(_errors, recognizers, text))
        for estimate, text, _ in heard
        if (own := likelihood(text))
    ]
    decoded = sum(own for _, _, own in heard)
    log.info("%d utterances, of which a first pass transcribed %d", len(heard), decoded)
    if left_out := len(heard) - len(spoken):
        log.warning(
            "%d are left out, as the recogniser cannot spell them in this --language", left_out
        )
    return spoken


def adapt_model(
    source: str,
    target: Path,
    array: str | None,
    base: Path | None,
    text: Path | None,
    recognizers: Recognizers,
) -> Trial:
    """`target` gets a copy of `base`, with a new tuning if that does better on held-out speech."""
    refuse_to_overwrite([] if target.is_dir() and not any(target.iterdir()) else [target])
    job, texts = Job(Frontend(array, base), {}), _texts(source, text)
    spoken = _spoken(source, texts, job, recognizers)
    if len(spoken) < FEWEST_UTTERANCES:
        raise FrontendError(
            f"{source}: it has {len(spoken)} usable utterances, and at least {FEWEST_UTTERANCES} "
            "are needed: give a few minutes of speech"
        )
    tuning, trial = fit_tuning(spoken, job.frontend.model.tuning)
    if trial.improves:
        settings = {
            "recognizer": Path(recognizers.judge).name,
            "utterances": len(spoken),
            **asdict(trial),
        }
        save_with_network(target, base, "tuning", dict(tuning), settings)
    else:
        copy_model(target, base)
    log.info("held-out log likelihood a second: %s", trial.likelihood)
    log.info("held-out errors an utterance: %s", trial.errors)
    log.info("so %s has the %s parameters", target, "new" if trial.improves else "old")
    job.finish()
    return trial
