"""Labelling cuts with the estimate of theta."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

from lhotse import CutSet, SupervisionSegment
from lhotse.cut import Cut, MixedCut, PaddingCut
from lhotse.utils import fastcopy

from frontend.facing.orienter import Orientation
from frontend.files import PathLike, atomic
from frontend.interop.job import Job
from frontend.interop.labels import printed
from frontend.interop.lazy import check_cuts
from frontend.interop.loading import load_cuts
from frontend.interop.utterances import map_cut
from frontend.pipeline import Frontend

Found = Sequence[tuple[str, Orientation]]


def _labelled(frontend: Frontend, cut: Cut) -> tuple[Cut, Found]:
    if isinstance(cut, PaddingCut):
        return cut, []
    cut = cut if cut.supervisions else cut.fill_supervision()
    found = map_cut(lambda _, samples, rate: frontend.orient(samples, rate), cut, frontend.array)
    by_id = {s.id: own for s, (_, own) in zip(cut.supervisions, found, strict=True)}

    def label(supervision: SupervisionSegment) -> SupervisionSegment:
        custom, own = supervision.custom or {}, by_id.get(supervision.id)
        if own is None or own.theta is None or custom.get("theta") is not None:
            return supervision
        labels = {"theta": own.theta, "theta_confidence": own.confidence}
        return fastcopy(supervision, custom=custom | labels)

    # Lhotse changes the tracks of a mix in place.
    return (deepcopy(cut) if isinstance(cut, MixedCut) else cut).map_supervisions(label), found


def _cut(frontend: Frontend, cut: Cut) -> Cut:
    return _labelled(frontend, cut)[0]


def orient(cuts: CutSet, model: PathLike | None = None, *, array: PathLike | None = None) -> CutSet:
    """The same cuts, with `theta` and `theta_confidence` on each supervision that has no theta.

    A lazy set stays lazy. A cut without a supervision gets one.
    """
    check_cuts(cuts)
    label = partial(_cut, Frontend(array, model))
    return cuts.map(label) if cuts.is_lazy else CutSet([label(cut) for cut in cuts])


def _attempt(job: Job, cut: Cut) -> list[tuple[Cut, Found]]:
    with job.tally.attempt(cut.id):
        return [_labelled(job.frontend, cut)]
    return [(cut, [])]


def label_manifest(source: Path, target: Path, job: Job) -> None:
    """A cut that fails is kept, without a label."""
    cuts = []
    for cut, found in job.map(_attempt, load_cuts(source)):
        list(printed(found))
        cuts.append(cut)
    with atomic(target) as temporary:
        CutSet(cuts).to_file(temporary)
