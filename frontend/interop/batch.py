"""Enhancing what IN names: a file, a pipe, a folder, a Kaldi folder or table, or a cut manifest."""

from functools import partial
from pathlib import Path

from frontend.errors import FrontendError
from frontend.files import refuse_to_overwrite
from frontend.interop.archives import is_specifier
from frontend.interop.audio import check_audio_name, sample_type, wave_bytes, write_audio
from frontend.interop.inputs import (
    check_manifest_name,
    file_names,
    folder_files,
    kind_of,
    opened,
)
from frontend.interop.job import Job
from frontend.interop.kaldi_batch import enhance_kaldi
from frontend.interop.resume import resumable
from frontend.interop.streams import STANDARD, writing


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
    if not (target / name).exists():
        with job.tally.attempt(str(name)):
            _enhance_file(str(source / name), str(target / name), job, name)
    return []


def _enhance_folder(source: Path, target: Path, job: Job) -> None:
    names = folder_files(source)
    with resumable(target, [target / own for own in names], job, (source / own for own in names)):
        list(job.map(partial(_folder_file, source, target), names, file_names))


def enhance_path(source: str, target: str, job: Job) -> None:
    """A batch goes on past an utterance that fails, and raises an error at the end."""
    kind, path = kind_of(source), Path(source)
    kaldi_input = kind in ("kaldi", "table")
    if is_specifier(target) and not kaldi_input:
        raise FrontendError(f"{target}: IN must then be an rspecifier or a Kaldi data folder")
    if kind == "file":
        if target != STANDARD:
            check_audio_name(target)
            refuse_to_overwrite([Path(target)])
        _enhance_file(source, target, job, Path(path.name))
    elif kind == "manifest":
        from frontend.interop.manifest import enhance_manifest  # Lhotse is slow to import.

        check_manifest_name(target)
        enhance_manifest(path, Path(target), job)
    elif target == STANDARD or Path(target).is_file():
        choice = " or a wspecifier such as ark:-" * kaldi_input
        raise FrontendError(f"{target}: IN holds many files, so OUT must be a folder{choice}")
    elif kaldi_input:
        enhance_kaldi(source, target, job)
    else:
        _enhance_folder(path, Path(target), job)
    job.finish()
