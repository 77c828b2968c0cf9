"""Enhancing a Lhotse cut manifest into a new one, with its audio in a folder beside it."""

from functools import partial
from pathlib import Path

from lhotse import CutSet
from lhotse.cut import Cut

from frontend.errors import naming
from frontend.files import atomic, refuse_to_overwrite, wave_name
from frontend.interop.cuts import cut_theta, write_enhanced
from frontend.interop.job import Job
from frontend.interop.loading import check_ids, load_cuts


def _path(folder: Path, cut: Cut) -> Path:
    return folder / wave_name(cut.id)


def _names(cut: Cut) -> list[str]:
    return [cut.id, *(s.id for s in cut.supervisions)]


def _enhance(folder: Path, job: Job, cut: Cut) -> list[Cut]:
    with job.tally.attempt(cut.id), naming(f"cut {cut.id}"):
        label = cut_theta(cut) if job.given_theta(cut.id) is None else None
        return [
            write_enhanced(cut, _path(folder, cut), job, job.theta_of(*_names(cut), label=label))
        ]
    return []


def enhance_manifest(source: Path, target: Path, job: Job) -> None:
    cuts = load_cuts(source)
    with naming(source):
        check_ids(cuts)
    folder = target.absolute().with_name(f"{Path(target.name.removesuffix('.gz')).stem}_audio")
    refuse_to_overwrite([target, *(_path(folder, cut) for cut in cuts)])
    done = job.map(partial(_enhance, folder), ((_names(cut), cut) for cut in cuts), len(cuts))
    with atomic(target) as temporary:
        CutSet(list(done)).to_file(temporary)
