"""Dereverberating a Lhotse cut set, each cut by its own theta."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lhotse import CutSet, MonoCut, Recording
from lhotse.cut import Cut, MixedCut

from frontend.angles import log_unlabelled
from frontend.dereverb.orientation import DEFAULT_METHOD
from frontend.errors import FrontendError, naming
from frontend.facing.reading import parse_theta
from frontend.facing.track import Theta, ThetaTrack
from frontend.files import PathLike, refuse_to_overwrite, wave_name
from frontend.interop.audio import write_audio
from frontend.interop.cut_theta import cut_theta, labels, on_cut
from frontend.interop.job import Job
from frontend.interop.lazy import (
    check_cuts,
    check_recording,
    convert_cuts,
    on_recording,
    with_transform,
)
from frontend.interop.transform import FaceDereverb
from frontend.interop.utterances import cut_waveform, own_rows
from frontend.pipeline import Frontend

log = logging.getLogger(__name__)


def on_file(cut: Cut, path: Path) -> Cut:
    recording = Recording.from_file(path.absolute(), recording_id=cut.id)
    return on_recording(cut, recording, recording.channel_ids if recording.num_channels > 1 else 0)


def on_new_recording(cut: Cut, path: Path, samples: np.ndarray) -> Cut:
    """The file is kept as floating point, so that nothing clips."""
    write_audio(path, samples, cut.sampling_rate, "FLOAT")
    return on_file(cut, path)


def write_enhanced(cut: Cut, path: Path, job: Job, theta: Theta) -> MonoCut:
    channels = {tuple(own_rows(cut, own)) for own in cut.supervisions}
    if job.frontend.array is None and len(channels) > 1:
        raise FrontendError(
            "its supervisions are on different channels, and a beam would keep one talker alone; "
            "use trim_to_supervisions(keep_overlapping=False) first"
        )
    samples = cut_waveform(cut)
    return on_new_recording(cut, path, job.enhance(samples, cut.sampling_rate, theta))


@dataclass
class _Dereverberate:
    """With `warns`, the first cut without a theta is named, as a lazy set cannot be counted."""

    frontend: Frontend
    model: str | None
    theta: Theta
    out_dir: Path | None
    warns: bool
    unknown: int = 0

    def __call__(self, cut: Cut) -> Cut:
        with naming(f"cut {cut.id}"):
            check_recording(cut)
            theta = cut_theta(cut) if self.theta is None else on_cut(self.theta, cut)
            self.unknown += theta is None
            if self.warns and theta is None and self.unknown == 1:
                log.warning("%s has no theta; it is estimated for all such cuts", cut.id)
            response = None
            if self.frontend.method == "true-response":
                response = next(map(str, labels(cut, "response")), None)
            if self.out_dir is None:
                return self._lazy(cut, theta, response)
            path = self.out_dir / wave_name(cut.id)
            refuse_to_overwrite([path])
            return write_enhanced(cut, path, Job(self.frontend, {}, response=response), theta)

    def _lazy(self, cut: Cut, theta: Theta, response: str | None) -> MonoCut:
        if cut.num_channels > 1 or self.frontend.array is not None:
            raise FrontendError("beamforming makes new recordings, so it needs an out_dir")
        method, rate = self.frontend.method, cut.sampling_rate
        if isinstance(theta, ThetaTrack):
            start = 0 if isinstance(cut, MixedCut) else cut.start
            theta = theta.span(0, cut.duration).retimed(-start)
        model = self.frontend.model
        hashes = model.hash(method), model.part_hash("orienter")
        own = FaceDereverb(self.model, theta, method, response, rate, *hashes)
        return with_transform(cut, own, "derev", (own.model_hash, own.theta, method, response))


def dereverberate(
    cuts: CutSet,
    model: PathLike | None = None,
    *,
    method: str = DEFAULT_METHOD,
    theta: Theta | PathLike = None,
    array: PathLike | None = None,
    out_dir: PathLike | None = None,
    quiet: bool = False,
) -> CutSet:
    """The same cuts, with their audio dereverberated and their stored features detached.

    Each cut's theta is `supervision.custom["theta_track"]` or `["theta"]`, unless `theta` is given
    for all. Without one it is estimated and, unless `quiet`, counted in the log. Mono cuts get a
    lazy transform. With `out_dir`, which cuts of several channels need, the audio is processed now
    and written there.
    """
    check_cuts(cuts)
    folder = None if out_dir is None else Path(out_dir)
    location = None if model is None else str(Path(model).absolute())
    streaming = cuts.is_lazy and folder is None
    frontend = Frontend(array, model, method)
    convert = _Dereverberate(
        frontend, location, parse_theta(theta), folder, streaming and not quiet
    )
    converted = convert_cuts(cuts, convert, writes=folder is not None)
    if not (streaming or quiet):
        log_unlabelled(convert.unknown, len(converted))
    return converted
