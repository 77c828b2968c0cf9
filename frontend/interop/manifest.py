"""Enhancing a Lhotse cut manifest into a new one, with its audio in a folder beside it."""

from functools import partial
from pathlib import Path

from lhotse import CutSet
from lhotse.cut import Cut, MixedCut

from frontend.errors import naming
from frontend.files import atomic, refuse_to_overwrite, wave_name
from frontend.interop.cut_theta import TRACK, cut_theta, labels, on_cut
from frontend.interop.cuts import on_file, write_enhanced
from frontend.interop.job import Job
from frontend.interop.lazy import check_recording
from frontend.interop.loading import check_ids, load_cuts
from frontend.interop.resume import resumable


def _path(folder: Path, cut: Cut) -> Path:
    return folder / wave_name(cut.id)


def _names(cut: Cut) -> list[str]:
    own = cut.first_non_padding_cut if isinstance(cut, MixedCut) else cut
    return [cut.id, *(s.id for s in cut.supervisions), getattr(own, "recording_id", None) or cut.id]


def _files(cut: Cut) -> list[str]:
    if isinstance(cut, MixedCut):
        return [path for track in cut.tracks for path in _files(track.cut)]
    sources = getattr(getattr(cut, "recording", None), "sources", [])
    tracks = [own for own in labels(cut, TRACK) if isinstance(own, str)]
    return [*tracks, *(own.source for own in sources if own.type == "file")]


def _enhance(folder: Path, job: Job, cut: Cut) -> list[Cut]:
    with job.tally.attempt(cut.id), naming(f"cut {cut.id}"):
        check_recording(cut)
        if (path := _path(folder, cut)).exists():
            return [on_file(cut, path)]
        given = job.given_theta(*_names(cut))
        theta = cut_theta(cut) if given is None else on_cut(given, cut)
        return [write_enhanced(cut, path, job, job.counted(theta))]
    return []


def enhance_manifest(source: Path, target: Path, job: Job) -> None:
    cuts = load_cuts(source)
    with naming(source):
        check_ids(cuts)
    folder = target.absolute().with_name(f"{Path(target.name.removesuffix('.gz')).stem}_audio")
    refuse_to_overwrite([target])
    inputs = [str(source), *(path for cut in cuts for path in _files(cut))]
    with (
        resumable(folder, [_path(folder, cut) for cut in cuts], job, inputs),
        atomic(target) as temporary,
    ):
        CutSet(list(job.map(partial(_enhance, folder), cuts, _names))).to_file(temporary)
