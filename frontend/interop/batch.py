"""Enhancing what IN names: a file, a pipe, a folder, a Kaldi folder or table, or a cut manifest."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from frontend.errors import FrontendError, naming
from frontend.files import refuse_to_overwrite
from frontend.interop import kaldi
from frontend.interop.archives import is_specifier, read_waves, writing_waves
from frontend.interop.audio import (
    Source,
    audio_files,
    open_audio,
    sample_type,
    wave_bytes,
    write_audio,
)
from frontend.interop.job import Job
from frontend.interop.streams import STANDARD, reading, writing
from frontend.signal.stored import Waveform

_MANIFESTS = (".jsonl", ".jsonl.gz", ".json", ".json.gz", ".yaml", ".yaml.gz")
_KALDI_TABLES = ("text", "utt2spk", "utt2distance", "utt2lang", "utt2uniq")


def _names(name: Path) -> list[str]:
    """What a file may be called in a file of thetas."""
    return [str(name), str(name.with_suffix("")), name.name, name.stem]


def _enhance_file(source: str, target: str, job: Job, name: Path) -> None:
    """Standard output gets 16-bit WAV, which is all that Kaldi reads."""
    given: Source = source
    if source == STANDARD:
        with reading(source) as stream:
            source, given = "standard input", stream.read()
    samples, rate = open_audio(given, source)
    with naming(source):
        clean = job.enhance(samples, rate, job.theta_of(*_names(name)))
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
    names = audio_files(source)
    if not names:
        raise FrontendError(f"{source}: there is no wav.scp here, and no audio file")
    refuse_to_overwrite(target / name for name in names)
    items = ((_names(name), name) for name in names)
    list(job.map(partial(_folder_file, source, target), items, len(names)))


def _utterances(job: Job, recording: kaldi.Recording) -> list[tuple[str, bytes]]:
    def enhanced(key: str, samples: Waveform, rate: int) -> bytes:
        return wave_bytes(job.enhance(samples, rate, job.theta_of(key)), rate, key)

    return kaldi.map_segments(enhanced, recording, job.tally)


def _enhance_kaldi(source: str, target: str, job: Job) -> None:
    """Each utterance has its own theta, so each gets a file, and the output needs no `segments`."""
    recordings: Iterable[kaldi.Recording]
    tables: dict[str, dict[str, str]] = {"utt2theta": {}}
    keys, genders, count = [], {}, None
    if is_specifier(source):
        recordings = ((entry, [kaldi.Segment(key)]) for key, entry in read_waves(source))
    else:
        folder = Path(source)
        recordings = listed = kaldi.read_recordings(folder)
        keys, count = [own.id for _, segments in listed for own in segments], len(listed)
        tables |= {name: kaldi.read_values(folder / name) for name in _KALDI_TABLES}
        genders, labels = kaldi.read_values(folder / "spk2gender"), kaldi.read_thetas(folder)
        if isinstance(job.theta, dict):
            job.theta = labels | job.theta
    output = (
        writing_waves(target)
        if is_specifier(target)
        else kaldi.writing_folder(Path(target), keys, tables, genders)
    )
    items = (([segment.id for segment in own[1]], own) for own in recordings)
    with output as write:
        for key, wave in job.map(_utterances, items, count):
            write(key, wave)
            if (theta := job.given_theta(key)) is not None:
                tables["utt2theta"][key] = f"{theta:g}"


def enhance_path(source: str, target: str, job: Job) -> None:
    """A batch goes on past an utterance that fails, and raises an error at the end."""
    path, table = Path(source), is_specifier(source)
    if not (table or source == STANDARD or path.exists()):
        raise FrontendError(f"{source}: no such file or folder")
    kaldi_input = table or (source != STANDARD and (path / "wav.scp").exists())
    if is_specifier(target) and not kaldi_input:
        raise FrontendError(f"{target}: IN must then be an rspecifier or a Kaldi data folder")
    if table or (source != STANDARD and path.is_dir()):
        if target == STANDARD or Path(target).is_file():
            choice = " or a wspecifier such as ark:-" * kaldi_input
            raise FrontendError(f"{target}: IN holds many files, so OUT must be a folder{choice}")
        if kaldi_input:
            _enhance_kaldi(source, target, job)
        else:
            _enhance_folder(path, Path(target), job)
    elif source.endswith(_MANIFESTS):
        from frontend.interop.manifest import enhance_manifest  # Lhotse is slow to import.

        if not target.endswith(_MANIFESTS):
            raise FrontendError(
                f"{target}: IN is a manifest, so OUT must end like one, as in .jsonl.gz"
            )
        enhance_manifest(path, Path(target), job)
    else:
        refuse_to_overwrite([] if target == STANDARD else [Path(target)])
        _enhance_file(source, target, job, Path(path.name))
    job.finish()
