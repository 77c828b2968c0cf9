"""A cut's audio, and the utterances in it."""

from collections.abc import Callable, Iterator

from lhotse import MultiCut, SupervisionSegment
from lhotse.cut import Cut

from frontend.errors import naming
from frontend.interop import kaldi
from frontend.interop.audio import open_audio
from frontend.interop.job import Job, Work
from frontend.interop.lazy import check_recording
from frontend.interop.loading import audio_errors
from frontend.signal.stored import MOST_IN_MEMORY, Waveform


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
    for own in cut.supervisions or [SupervisionSegment(cut.id, cut.id, 0, cut.duration)]:
        yield "_".join((own.id if len(cut.supervisions) > 1 else cut.id).split()), own


def map_cut[Result](
    work: Callable[[str, Waveform, int], Result], cut: Cut
) -> list[tuple[str, Result]]:
    """`work` gets each utterance's id, audio and rate."""
    with naming(f"cut {cut.id}"):
        samples, rate = cut_waveform(cut), cut.sampling_rate
        spans = [
            kaldi.Segment(key, max(own.start, 0), min(own.end, cut.duration))
            for key, own in utterances(cut)
        ]
        return [(own.id, work(own.id, own.cut(samples, rate), rate)) for own in spans]


def try_cut[Result](work: Work[Result], job: Job, cut: Cut) -> list[tuple[str, Result]]:
    with job.tally.attempt(cut.id):
        return map_cut(lambda _, samples, rate: work(job, samples, rate), cut)
    return []
