"""Enhancing a Lhotse cut manifest into a new one, with its audio in a folder beside it."""

from collections import Counter
from pathlib import Path

import lhotse
from tqdm import tqdm

from frontend.errors import FrontendError, naming
from frontend.files import atomic, file_name, refuse_to_overwrite
from frontend.interop.cuts import cut_theta, write_enhanced
from frontend.interop.job import Job


def enhance_manifest(source: Path, target: Path, job: Job) -> None:
    try:
        cuts = lhotse.load_manifest(source)
    except (ValueError, AssertionError, KeyError, TypeError, EOFError) as error:
        raise FrontendError(f"{source}: not a Lhotse cut manifest, or a damaged one") from error
    if not isinstance(cuts, lhotse.CutSet):
        raise FrontendError(f"{source}: expected a manifest with cuts in it")
    for key, count in Counter(cut.id for cut in cuts).most_common(1):
        if count > 1:
            raise FrontendError(f"{source}: {count} cuts have the id {key!r}")
    folder = target.with_name(f"{Path(target.name.removesuffix('.gz')).stem}_audio")
    paths = {cut.id: folder / f"{file_name(cut.id)}.wav" for cut in cuts}
    refuse_to_overwrite([target, *paths.values()])
    done = []
    for cut in tqdm(cuts, disable=None, leave=False):
        with job.attempt(cut.id), naming(f"cut {cut.id}"):
            label = (
                cut_theta(cut) if isinstance(job.theta, dict) and cut.id not in job.theta else None
            )
            theta = job.theta_of(cut.id, *(s.id for s in cut.supervisions), label=label)
            done.append(write_enhanced(cut, paths[cut.id], job, theta))
    with atomic(target) as temporary:
        lhotse.CutSet(done).to_file(temporary)
