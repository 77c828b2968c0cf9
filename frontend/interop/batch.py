"""Enhancing what IN names: a file, a pipe, a folder, a Kaldi folder or table, or a cut manifest."""

from functools import partial
from pathlib import Path

from frontend.errors import FrontendError
from frontend.facing.track import starting_at
from frontend.files import refuse_to_overwrite
from frontend.interop import kaldi
from frontend.interop.archives import is_specifier, writing_waves
from frontend.interop.audio import sample_type, wave_bytes, write_audio
from frontend.interop.inputs import (
    check_manifest_name,
    file_names,
    folder_files,
    kaldi_recordings,
    kind_of,
    opened,
)
from frontend.interop.job import Job
from frontend.interop.streams import STANDARD, writing
from frontend.signal.stored import Waveform


def _enhance_file(source: str, target: str, job: Job, name: Path) -> None:
    """Standard output gets 16-bit WAV, which is all that Kaldi reads."""
    with opened(source) as (samples, rate, given):
        clean = job.enhance(samples, rate, job.counted(job.given_theta(*file_names(name))))
    if target == STANDARD:
        with writing(target) as stream:
            stream.write(wave_bytes(clean, rate, source))
    else:
        write_audio(target, clean, rate, sample_type(given))


def _folder_file(source: Path, target: Path, job: Job, name: Path) -> list[None]:
    """It writes its own output, and so has no results."""
    with job.tally.attempt(str(name)):
        _enhance_file(str(source / name), str(target / name), job, name)
    return []


def _enhance_folder(source: Path, target: Path, job: Job) -> None:
    names = folder_files(source)
    refuse_to_overwrite(target / name for name in names)
    list(job.map(partial(_folder_file, source, target), names, file_names))


def _utterances(job: Job, recording: kaldi.Recording) -> list[tuple[str, bytes]]:
    def enhanced(segment: kaldi.Segment, samples: Waveform, rate: int) -> bytes:
        theta = job.counted(job.given_theta(*segment.names))
        theta = starting_at(theta, segment.start)
        return wave_bytes(job.enhance(samples, rate, theta), rate, segment.id)

    return kaldi.map_segments(enhanced, recording, job.tally)


def _segment_names(recording: kaldi.Recording) -> list[str]:
    return [name for segment in recording[1] for name in segment.names]


def _enhance_kaldi(source: str, target: str, job: Job) -> None:
    """Each utterance has its own theta, so each gets a file, and the output needs no `segments`."""
    recordings, thetas = kaldi_recordings(source), dict[str, str]()
    tables, names, genders, labels = {"utt2theta": thetas}, {}, {}, {}
    copies: list[Path] = []
    if not is_specifier(source):
        folder = Path(source)
        names = {own.id: own.names for _, segments in recordings for own in segments}
        tables |= kaldi.labels_of(folder)
        genders, labels = kaldi.read_values(folder / "spk2gender"), kaldi.read_thetas(folder)
        copies = [] if is_specifier(target) else kaldi.scoring_files(folder)
        if isinstance(job.theta, dict):
            unnamed = [key for key in labels if job.given_theta(*names.get(key, ())) is None]
            job.theta |= {key: labels[key] for key in unnamed if key in names}
    output = (
        writing_waves(target)
        if is_specifier(target)
        else kaldi.writing_folder(Path(target), names, tables, genders, copies)
    )
    with output as write:
        for key, wave in job.map(_utterances, recordings, _segment_names):
            write(key, wave)
            given = job.given_theta(*names.get(key, [key]))
            if (theta := given if isinstance(given, float) else labels.get(key)) is not None:
                thetas[key] = f"{theta:g}"


def enhance_path(source: str, target: str, job: Job) -> None:
    """A batch goes on past an utterance that fails, and raises an error at the end."""
    kind, path = kind_of(source), Path(source)
    kaldi_input = kind in ("kaldi", "table")
    if is_specifier(target) and not kaldi_input:
        raise FrontendError(f"{target}: IN must then be an rspecifier or a Kaldi data folder")
    if kind == "file":
        refuse_to_overwrite([] if target == STANDARD else [Path(target)])
        _enhance_file(source, target, job, Path(path.name))
    elif kind == "manifest":
        from frontend.interop.manifest import enhance_manifest  # Lhotse is slow to import.

        check_manifest_name(target)
        enhance_manifest(path, Path(target), job)
    elif target == STANDARD or Path(target).is_file():
        choice = " or a wspecifier such as ark:-" * kaldi_input
        raise FrontendError(f"{target}: IN holds many files, so OUT must be a folder{choice}")
    elif kaldi_input:
        _enhance_kaldi(source, target, job)
    else:
        _enhance_folder(path, Path(target), job)
    job.finish()
