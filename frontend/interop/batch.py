"""Enhancing what is at a path: a file, a folder, a Kaldi data folder or a cut manifest."""

from pathlib import Path

from tqdm import tqdm

from frontend.errors import FrontendError, naming
from frontend.files import file_name, refuse_to_overwrite
from frontend.interop import kaldi
from frontend.interop.audio import audio_files, open_audio, sample_type, write_audio
from frontend.interop.job import Job

_MANIFESTS = (".jsonl", ".jsonl.gz", ".json", ".json.gz", ".yaml", ".yaml.gz")
_KALDI_TABLES = ("text", "utt2spk", "utt2dur", "utt2theta", "utt2distance", "utt2lang")


def _enhance_file(source: Path, target: Path, job: Job, name: Path) -> None:
    samples, rate = open_audio(source)
    theta = job.theta_of(str(name), str(name.with_suffix("")), name.name, name.stem)
    with naming(source):
        clean = job.enhance(samples, rate, theta)
    write_audio(target, clean, rate, sample_type(source))


def _enhance_folder(source: Path, target: Path, job: Job) -> None:
    names = audio_files(source)
    if not names:
        raise FrontendError(f"{source}: there is no wav.scp here, and no audio file")
    refuse_to_overwrite(target / name for name in names)
    for name in tqdm(names, disable=None, leave=False):
        with job.attempt(str(name)):
            _enhance_file(source / name, target / name, job, name)


def _enhance_kaldi(source: Path, target: Path, job: Job) -> None:
    """Each utterance has its own theta, so each gets a file, and the output needs no `segments`."""
    recordings, thetas = kaldi.read_recordings(source), kaldi.read_thetas(source)
    tables = {name: kaldi.read_values(source / name) for name in _KALDI_TABLES}
    genders = kaldi.read_values(source / "spk2gender")
    paths = {
        s.id: target.absolute() / "wav" / f"{file_name(s.id)}.wav"
        for _, own in recordings
        for s in own
    }
    listings = ("wav.scp", "segments", "feats.scp", "spk2utt", "spk2gender", *tables)
    refuse_to_overwrite([*(target / name for name in listings), *paths.values()])
    done = {}
    for entry, segments in tqdm(recordings, disable=None, leave=False):
        with job.attempt(*(segment.id for segment in segments)):
            samples, rate = kaldi.read_entry(entry)
            for segment in segments:
                key = segment.id
                with job.attempt(key), naming(key):
                    theta = job.theta_of(key, label=thetas.get(key))
                    write_audio(
                        paths[key], job.enhance(segment.cut(samples, rate), rate, theta), rate
                    )
                    done[key] = paths[key]
                    if theta is not None:
                        tables["utt2theta"][key] = f"{theta:g}"
    kaldi.write_folder(target, done, tables, genders)


def enhance_path(source: Path, target: Path, job: Job) -> None:
    """A batch goes on past an utterance that fails, and raises an error at the end."""
    if not source.exists():
        raise FrontendError(f"{source}: no such file or folder")
    if source.is_dir():
        if target.exists() and not target.is_dir():
            raise FrontendError(f"{target}: IN is a folder, so OUT must be one too")
        (_enhance_kaldi if (source / "wav.scp").exists() else _enhance_folder)(source, target, job)
    elif source.name.endswith(_MANIFESTS):
        from frontend.interop.manifest import enhance_manifest  # Lhotse is slow to import.

        if not target.name.endswith(_MANIFESTS):
            raise FrontendError(
                f"{target}: IN is a manifest, so OUT must end like one, as in .jsonl.gz"
            )
        enhance_manifest(source, target, job)
    else:
        refuse_to_overwrite([target])
        _enhance_file(source, target, job, Path(source.name))
    job.finish()
