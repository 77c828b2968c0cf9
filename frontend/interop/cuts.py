"""Dereverberating a Lhotse cut set, each cut by its own theta."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lhotse import CutSet, MonoCut, MultiCut, Recording
from lhotse.cut import Cut

from frontend.angles import log_unknown, parse_angle
from frontend.dereverb.orientation import DEFAULT_METHOD
from frontend.errors import FrontendError, naming
from frontend.files import PathLike, refuse_to_overwrite, wave_name
from frontend.interop.audio import open_audio, write_audio
from frontend.interop.job import Job
from frontend.interop.lazy import check_recording, convert_cuts, on_recording, with_transform
from frontend.interop.loading import audio_errors
from frontend.interop.transform import FaceDereverb
from frontend.pipeline import Frontend
from frontend.signal.stored import MOST_IN_MEMORY, Waveform

log = logging.getLogger(__name__)


def _labels(cut: Cut, name: str) -> list[str | float]:
    values = [(supervision.custom or {}).get(name) for supervision in cut.supervisions]
    return [value for value in values if value is not None]


def cut_theta(cut: Cut) -> float | None:
    thetas = set(map(parse_angle, _labels(cut, "theta")))
    if len(thetas) > 1:
        raise FrontendError(
            "its supervisions have different thetas; use trim_to_supervisions() first"
        )
    return thetas.pop() if thetas else None


def _waveform(cut: Cut) -> Waveform:
    """A long cut of several channels stays in its file, if that is all that it takes."""
    if isinstance(cut, MultiCut) and cut.num_channels * cut.num_samples > MOST_IN_MEMORY:
        source, *others = cut.recording.sources
        if source.type == "file" and not others and not cut.recording.transforms:
            first = round(cut.start * cut.sampling_rate)
            rows = [k for k, own in enumerate(source.channels) if own in cut.channel]
            return open_audio(source.source)[0][rows][:, first : first + cut.num_samples]
    with audio_errors():
        return cut.load_audio()


def on_new_recording(cut: Cut, path: Path, samples: np.ndarray) -> Cut:
    """The file is kept as floating point, so that nothing clips."""
    write_audio(path, samples, cut.sampling_rate, "FLOAT")
    channel = list(range(len(samples))) if len(samples) > 1 else 0
    return on_recording(cut, Recording.from_file(path.absolute(), recording_id=cut.id), 0, channel)


def write_enhanced(cut: Cut, path: Path, job: Job, theta: float | None) -> MonoCut:
    check_recording(cut)
    samples = _waveform(cut)
    return on_new_recording(cut, path, job.enhance(samples, cut.sampling_rate, theta))


@dataclass
class _Dereverberate:
    """With `warns`, the first cut without a theta is named, as a lazy set cannot be counted."""

    frontend: Frontend
    model: str | None
    theta: float | None
    out_dir: Path | None
    warns: bool
    unknown: int = 0

    def __call__(self, cut: Cut) -> Cut:
        with naming(f"cut {cut.id}"):
            theta = cut_theta(cut) if self.theta is None else self.theta
            self.unknown += theta is None
            if self.warns and theta is None and self.unknown == 1:
                log.warning("%s has no theta; it counts as unknown in all such cuts", cut.id)
            response = None
            if self.frontend.method == "true-response":
                response = next(map(str, _labels(cut, "response")), None)
            if self.out_dir is None:
                return self._lazy(cut, theta, response)
            path = self.out_dir / wave_name(cut.id)
            refuse_to_overwrite([path])
            return write_enhanced(cut, path, Job(self.frontend, {}, response=response), theta)

    def _lazy(self, cut: Cut, theta: float | None, response: str | None) -> MonoCut:
        check_recording(cut)
        if cut.num_channels > 1 or self.frontend.array is not None:
            raise FrontendError("beamforming makes new recordings, so it needs an out_dir")
        method, rate = self.frontend.method, cut.sampling_rate
        own = FaceDereverb(
            self.model, theta, method, response, rate, self.frontend.model.hash(method)
        )
        return with_transform(cut, own, "derev", (own.model_hash, theta, method, response))


def dereverberate(
    cuts: CutSet,
    model: PathLike | None = None,
    *,
    method: str = DEFAULT_METHOD,
    theta: float | None = None,
    array: PathLike | None = None,
    out_dir: PathLike | None = None,
    quiet: bool = False,
) -> CutSet:
    """The same cuts, with their audio dereverberated and their stored features detached.

    Each cut's theta is `supervision.custom["theta"]`, unless `theta` is given for all. Mono cuts
    get a lazy transform. With `out_dir`, which cuts of several channels need, the audio is
    processed now and written there. Unless `quiet`, cuts without a theta are counted in the log.
    """
    folder = None if out_dir is None else Path(out_dir)
    location = None if model is None else str(Path(model).absolute())
    streaming = cuts.is_lazy and folder is None
    frontend = Frontend(array, model, method)
    convert = _Dereverberate(frontend, location, theta, folder, streaming and not quiet)
    converted = convert_cuts(cuts, convert, writes=folder is not None)
    if not (streaming or quiet):
        log_unknown(convert.unknown, len(converted))
    return converted
