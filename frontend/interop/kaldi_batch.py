"""Enhancing a Kaldi data folder or table into another."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from frontend.facing.track import starting_at
from frontend.interop import kaldi
from frontend.interop.archives import is_specifier, writing_waves
from frontend.interop.audio import wave_bytes
from frontend.interop.inputs import kaldi_recordings
from frontend.interop.job import Job
from frontend.interop.resume import resumable
from frontend.signal.stored import Waveform


def _utterances(
    resumed: Path | None, job: Job, recording: kaldi.Recording
) -> list[tuple[str, bytes]]:
    """Those that the folder `resumed` has already are not made again."""

    def enhanced(segment: kaldi.Segment, samples: Waveform, rate: int) -> bytes:
        theta = starting_at(job.counted(job.given_theta(*segment.names)), segment.start)
        return wave_bytes(job.enhance(samples, rate, theta), rate, segment.id)

    entry, segments = recording
    places = {own.id: kaldi.wave_path(resumed, own.id) for own in segments} if resumed else {}
    kept = {key: path.read_bytes() for key, path in places.items() if path.exists()}
    rest = [own for own in segments if own.id not in kept]
    return [
        *kept.items(),
        *(kaldi.map_segments(enhanced, (entry, rest), job.tally) if rest else ()),
    ]


def _segment_names(recording: kaldi.Recording) -> list[str]:
    return [name for segment in recording[1] for name in segment.names]


def enhance_kaldi(source: str, target: str, job: Job) -> None:
    """Each utterance has its own theta, so each gets a file, and the output needs no `segments`."""
    recordings, folder = kaldi_recordings(source), Path(source)
    names, labels, thetas, resumed = {}, {}, dict[str, str](), None
    if not is_specifier(source):
        names = {own.id: own.names for _, segments in recordings for own in segments}
        labels = kaldi.read_thetas(folder)
        if isinstance(job.theta, dict):
            unnamed = [key for key in labels if job.given_theta(*names.get(key, ())) is None]
            job.theta |= {key: labels[key] for key in unnamed if key in names}
    with ExitStack() as stack:
        if is_specifier(target):
            output = writing_waves(target)
        elif is_specifier(source):
            output = kaldi.writing_folder(Path(target), (), {"utt2theta": thetas}, {})
        else:
            resumed, tables = Path(target), kaldi.labels_of(folder) | {"utt2theta": thetas}
            genders, copies = kaldi.read_values(folder / "spk2gender"), kaldi.scoring_files(folder)
            entries = (str(entry) for entry, _ in recordings)
            words = (word.strip("'\"|") for own in entries for word in (own, *own.split()))
            inputs = [f"{folder}/wav.scp", f"{folder}/segments", *words]
            waves = [kaldi.wave_path(resumed, key) for key in names]
            stack.enter_context(resumable(resumed, waves, job, inputs))
            output = kaldi.writing_folder(resumed, (), tables, genders, copies)
        write = stack.enter_context(output)
        for key, wave in job.map(partial(_utterances, resumed), recordings, _segment_names):
            write(key, wave)
            given = job.given_theta(*names.get(key, [key]))
            if (theta := given if isinstance(given, float) else labels.get(key)) is not None:
                thetas[key] = f"{theta:g}"
