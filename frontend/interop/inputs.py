"""What IN names, and going through its utterances."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from frontend.errors import FrontendError, naming
from frontend.interop import kaldi
from frontend.interop.archives import is_specifier, read_waves
from frontend.interop.audio import Source, audio_files, open_audio
from frontend.interop.job import Job, Work
from frontend.interop.streams import STANDARD, reading
from frontend.signal.stored import Waveform

MANIFESTS = (".jsonl", ".jsonl.gz", ".json", ".json.gz", ".yaml", ".yaml.gz")

Kind = Literal["file", "folder", "kaldi", "table", "manifest"]
"""Standard input counts as a file, and a table is an rspecifier."""


def kind_of(source: str) -> Kind:
    if source == STANDARD:
        return "file"
    if is_specifier(source):
        return "table"
    if not (path := Path(source)).exists():
        raise FrontendError(f"{source}: no such file or folder")
    if path.is_dir():
        return "kaldi" if (path / "wav.scp").exists() else "folder"
    return "manifest" if source.endswith(MANIFESTS) else "file"


def check_manifest_name(target: str) -> None:
    if not target.endswith(MANIFESTS):
        raise FrontendError(
            f"{target}: IN is a manifest, so OUT must end like one, as in .jsonl.gz"
        )


def file_names(name: Path) -> list[str]:
    """What a file may be called in a table."""
    return [str(name), str(name.with_suffix("")), name.name, name.stem]


def folder_files(folder: Path) -> list[Path]:
    if not (names := audio_files(folder)):
        raise FrontendError(f"{folder}: there is no wav.scp here, and no audio file")
    return names


@contextmanager
def opened(source: str) -> Iterator[tuple[Waveform, int, Source]]:
    """The audio of a file or of standard input, its rate and its source. Errors name it."""
    given: Source = source
    if source == STANDARD:
        with reading(source) as stream:
            given, source = stream.read(), "standard input"
    samples, rate = open_audio(given, source)
    with naming(source):
        yield samples, rate, given


def kaldi_recordings(source: str) -> Iterable[kaldi.Recording]:
    """A folder's come as a list, and a table's as it is read."""
    if is_specifier(source):
        return ((entry, [kaldi.Segment(key)]) for key, entry in read_waves(source))
    return kaldi.read_recordings(Path(source))


def _file[Result](work: Work[Result], job: Job, source: str) -> Result:
    with opened(source) as (samples, rate, _):
        return work(job, samples, rate)


def _folder_file[Result](
    work: Work[Result], folder: Path, job: Job, name: Path
) -> list[tuple[str, Result]]:
    with job.tally.attempt(str(name)):
        return [(str(name), _file(work, job, str(folder / name)))]
    return []


def _segments[Result](
    work: Work[Result], job: Job, recording: kaldi.Recording
) -> list[tuple[str, Result]]:
    return kaldi.map_segments(
        lambda _, samples, rate: work(job, samples, rate), recording, job.tally
    )


def map_utterances[Result](
    work: Work[Result], source: str, job: Job
) -> Iterator[tuple[str, Result]]:
    """Each utterance's name and result. In a batch, those that fail go to the job's tally."""
    kind, path = kind_of(source), Path(source)
    each: Callable
    items: Iterable
    if kind == "file":
        return iter([(path.name, _file(work, job, source))])
    if kind == "manifest":
        from frontend.interop.loading import load_cuts  # Lhotse is slow to import.
        from frontend.interop.utterances import try_cut

        each, items = partial(try_cut, work), load_cuts(path)
    elif kind == "folder":
        each, items = partial(_folder_file, work, path), folder_files(path)
    else:
        each, items = partial(_segments, work), kaldi_recordings(source)
    return job.map(each, items)
