"""A cut's audio, and the utterances in it."""

from collections.abc import Callable, Iterator

import numpy as np
from lhotse import MultiCut, SupervisionSegment
from lhotse.cut import Cut

from frontend.errors import naming
from frontend.interop import kaldi
from frontend.interop.audio import open_audio
from frontend.interop.job import Job, Work
from frontend.interop.lazy import check_recording
from frontend.interop.loading import audio_errors
from frontend.signal.stored import MOST_IN_MEMORY, Waveform
from frontend.spatial.geometry import Array

_OVERHANG = 0.1
"""Seconds."""


def cut_waveform(cut: Cut) -> Waveform:
    """A long cut of several channels stays in its file, if that is all that it takes."""
    check_recording(cut)
    if isinstance(cut, MultiCut) and cut.num_channels * cut.num_samples > MOST_IN_MEMORY:
        source, *others = cut.recording.sources
        if source.type == "file" and not others and not cut.recording.transforms:
            first = round(cut.start * cut.sampling_rate)
            rows = [k for k, own in enumerate(source.channels) if own in cut.channel]
            return open_audio(source.source)[0][rows][:, first : first + cut.num_samples]
    with audio_errors():
        return cut.load_audio()


def utterances(cut: Cut) -> Iterator[tuple[str, SupervisionSegment]]:
    """Each one's id and labels. A cut with one keeps its id; one with none is whole."""
    whole = SupervisionSegment(cut.id, cut.id, 0, cut.duration, getattr(cut, "channel", 0))
    for own in cut.supervisions or [whole]:
        yield "_".join((own.id if len(cut.supervisions) > 1 else cut.id).split()), own


def holds(cut: Cut, supervision: SupervisionSegment) -> bool:
    """Whether all that the supervision says was said within the cut."""
    return supervision.start >= -_OVERHANG and supervision.end <= cut.duration + _OVERHANG


def own_rows(cut: Cut, supervision: SupervisionSegment) -> list[int]:
    """The rows of the cut's audio that are the supervision's, as one side of a call is."""
    if not isinstance(cut, MultiCut):
        return list(range(cut.num_channels))
    wanted = np.atleast_1d(supervision.channel)
    return np.flatnonzero(np.isin(cut.channel, wanted)).tolist() or list(range(cut.num_channels))


def map_cut[Result](
    work: Callable[[str, Waveform, int], Result], cut: Cut, array: Array | None = None
) -> list[tuple[str, Result]]:
    """`work` gets each utterance's id, audio and rate. An `array` needs all the channels."""
    with naming(f"cut {cut.id}"):
        samples, rate, done = cut_waveform(cut), cut.sampling_rate, []
        for key, own in utterances(cut):
            span = kaldi.Segment(key, max(own.start, 0), np.clip(own.end, 0, cut.duration))
            heard, rows = span.cut(samples, rate), own_rows(cut, own)
            alone = array is None and len(rows) < cut.num_channels
            done.append((key, work(key, heard[rows] if alone else heard, rate)))
        return done


def try_cut[Result](work: Work[Result], job: Job, cut: Cut) -> list[tuple[str, Result]]:
    with job.tally.attempt(cut.id):
        return map_cut(lambda _, samples, rate: work(job, samples, rate), cut, job.frontend.array)
    return []
