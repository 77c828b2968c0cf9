"""Cuts from a manifest or a Kaldi data folder."""

import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lhotse
from lhotse import AudioSource, CutSet, MonoCut, MultiCut, Recording, SupervisionSegment
from lhotse.audio.utils import AudioLoadingError, DurationMismatchError
from lhotse.cut import Cut

from frontend.errors import FrontendError, naming
from frontend.files import PathLike
from frontend.interop import kaldi
from frontend.interop.audio import audio_shape
from frontend.interop.streams import split_offset
from frontend.interop.transform import FaceDereverb  # noqa: F401  Lhotse loads it only if imported.


def _cause(error: Exception) -> str:
    """Lhotse adds a dump of the cut to any error, and lists the details of some below it."""
    lines = str(error).partition("\n[extra info]")[0].strip().splitlines()
    return " ".join(lines[: 1 + lines[0].rstrip().endswith(":")]) if lines else repr(error)


@contextmanager
def audio_errors() -> Iterator[None]:
    """Turns Lhotse's page about audio that it cannot load into one line."""
    try:
        yield
    except (AudioLoadingError, DurationMismatchError, RuntimeError, AssertionError) as error:
        raise FrontendError(f"its audio cannot be read: {_cause(error)}") from error
    except FrontendError as error:
        raise FrontendError(_cause(error)) from error


def check_ids(cuts: CutSet) -> None:
    for key, count in Counter(cut.id for cut in cuts).most_common(1):
        if count > 1:
            raise FrontendError(f"{count} cuts have the id {key!r}")


def _recording(key: str, entry: str) -> Recording:
    if entry.endswith("|"):
        kind, source, audio = "command", entry[:-1].strip(), kaldi.entry_source(entry)
    elif place := split_offset(entry):
        audio, archive = kaldi.entry_source(entry), shlex.quote(str(Path(place[0]).absolute()))
        assert isinstance(audio, bytes)
        kind, source = "command", f"tail -c +{place[1] + 1} {archive} | head -c {len(audio)}"
    else:
        kind, source, audio = "file", str(Path(entry).absolute()), entry
    with naming(entry):
        channels, length, rate = audio_shape(audio)
    sources = [AudioSource(kind, list(range(channels)), source)]
    return Recording(key, sources, rate, length, length / rate)


def _kaldi_cuts(folder: Path) -> Iterator[Cut]:
    texts, talkers = kaldi.read_values(folder / "text"), kaldi.read_values(folder / "utt2spk")
    thetas, genders = kaldi.read_thetas(folder), kaldi.read_values(folder / "spk2gender")
    languages = kaldi.read_values(folder / "utt2lang")
    for entry, segments in kaldi.read_recordings(folder):
        recording = _recording(segments[0].recording or segments[0].id, entry)
        rate = recording.sampling_rate
        for segment in segments:
            key, talker = segment.id, talkers.get(segment.id)
            with naming(f"{folder}: {key}"):
                rows, span = segment.within(recording.num_channels, recording.num_samples, rate)
            channel = rows if len(rows) > 1 else rows[0]
            labels = SupervisionSegment(
                key,
                recording.id,
                0,
                len(span) / rate,
                channel,
                texts.get(key),
                languages.get(key),
                speaker=talker,
                gender=genders.get(talker or ""),
                custom={"theta": thetas[key]} if key in thetas else None,
            )
            yield (MultiCut if len(rows) > 1 else MonoCut)(
                key, span.start / rate, labels.duration, channel, [labels], recording=recording
            )


def load_cuts(path: PathLike) -> CutSet:
    """From a manifest, even one with this package's transforms, or from a Kaldi data folder.

    A folder gives a cut for each utterance, with its theta and all its channels.
    """
    if Path(path).is_dir():
        return CutSet(list(_kaldi_cuts(Path(path))))
    if not Path(path).exists():
        raise FrontendError(f"{path}: no such file or folder")
    try:
        cuts = lhotse.load_manifest(path)
    except (ValueError, AssertionError, KeyError, TypeError, EOFError) as error:
        raise FrontendError(f"{path}: not a Lhotse cut manifest, or a damaged one") from error
    if not isinstance(cuts, CutSet):
        raise FrontendError(f"{path}: expected a manifest with cuts in it")
    return cuts
