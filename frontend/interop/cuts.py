"""Dereverberating a Lhotse cut set, each cut by its own theta."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lhotse import CutSet, MonoCut, MultiCut, Recording
from lhotse.audio.utils import AudioLoadingError, DurationMismatchError
from lhotse.cut import Cut, MixedCut, PaddingCut
from lhotse.utils import fastcopy

from frontend.angles import log_unknown, parse_angle
from frontend.dereverb.orientation import DEFAULT_METHOD
from frontend.errors import FrontendError, naming
from frontend.files import PathLike, file_name, refuse_to_overwrite
from frontend.interop.audio import open_audio, write_audio
from frontend.interop.job import Job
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


def _on_recording(cut: Cut, recording: Recording, start: float, channel: int) -> MonoCut:
    """Stored features are dropped, since they are those of the old audio."""
    supervisions = [
        fastcopy(s, recording_id=recording.id, channel=channel) for s in cut.supervisions
    ]
    return MonoCut(cut.id, start, cut.duration, channel, supervisions, None, recording, cut.custom)


def _check_recording(cut: Cut) -> None:
    if not cut.has_recording:
        raise FrontendError("it has features but no audio")


def _waveform(cut: Cut) -> Waveform:
    """A long cut of several channels stays in its file, if that is all that it takes."""
    if isinstance(cut, MultiCut) and cut.num_channels * cut.num_samples > MOST_IN_MEMORY:
        source, *others = cut.recording.sources
        if source.type == "file" and not others and not cut.recording.transforms:
            first = round(cut.start * cut.sampling_rate)
            rows = [k for k, own in enumerate(source.channels) if own in cut.channel]
            return open_audio(source.source)[0][rows][:, first : first + cut.num_samples]
    try:
        return cut.load_audio()
    except (AudioLoadingError, DurationMismatchError, RuntimeError) as error:
        raise FrontendError(
            f"its audio cannot be read: {str(error).strip().splitlines()[0]}"
        ) from error


def write_enhanced(cut: Cut, path: Path, job: Job, theta: float | None) -> MonoCut:
    """The cut on a new mono recording, which is kept as floating point so that nothing clips."""
    _check_recording(cut)
    samples = _waveform(cut)
    write_audio(path, job.enhance(samples, cut.sampling_rate, theta), cut.sampling_rate, "FLOAT")
    return _on_recording(cut, Recording.from_file(path.absolute(), recording_id=cut.id), 0, 0)


@dataclass
class _Dereverberate:
    frontend: Frontend
    model: str | None
    theta: float | None
    out_dir: Path | None
    streaming: bool
    unknown: int = 0

    def __call__(self, cut: Cut) -> Cut:
        if isinstance(cut, PaddingCut):
            return cut.drop_features() if cut.has_recording else cut
        if isinstance(cut, MixedCut) and self.out_dir is None:
            return _padded(cut, self)
        with naming(f"cut {cut.id}"):
            theta = cut_theta(cut) if self.theta is None else self.theta
            self.unknown += theta is None
            if self.streaming and theta is None and self.unknown == 1:
                log.warning("%s has no theta; it counts as unknown in all such cuts", cut.id)
            response = None
            if self.frontend.method == "true-response":
                response = next(map(str, _labels(cut, "response")), None)
            if self.out_dir is None:
                return self._lazy(cut, theta, response)
            path = self.out_dir / f"{file_name(cut.id)}.wav"
            refuse_to_overwrite([path])
            return write_enhanced(cut, path, Job(self.frontend, {}, response=response), theta)

    def _lazy(self, cut: Cut, theta: float | None, response: str | None) -> MonoCut:
        _check_recording(cut)
        if cut.num_channels > 1 or self.frontend.array is not None:
            raise FrontendError("beamforming makes new recordings, so it needs an out_dir")
        method, rate = self.frontend.method, cut.sampling_rate
        transform = FaceDereverb(
            self.model, theta, method, response, rate, self.frontend.model.hash(method)
        )
        # Lhotse takes recordings with one id to be the same, whatever their transforms.
        tag = hashlib.sha256(
            repr((transform.model_hash, theta, method, response)).encode()
        ).hexdigest()[:8]
        old = cut.recording
        recording = fastcopy(
            old, id=f"{old.id}_derev-{tag}", transforms=[*(old.transforms or []), transform]
        )
        channel = cut.channel[0] if isinstance(cut.channel, list) else cut.channel
        return _on_recording(cut, recording, cut.start, channel)


def _padded(cut: MixedCut, function: Callable[[Cut], Cut]) -> MixedCut:
    """Padding is fine, but tracks that are dereverberated apart are not a dereverberated mix."""
    if sum(not isinstance(track.cut, PaddingCut) for track in cut.tracks) > 1:
        raise FrontendError(f"cut {cut.id}: dereverberate before mixing, or give an out_dir")
    return fastcopy(cut, tracks=[fastcopy(track, cut=function(track.cut)) for track in cut.tracks])


def dereverberate(
    cuts: CutSet,
    model: PathLike | None = None,
    *,
    method: str = DEFAULT_METHOD,
    theta: float | None = None,
    array: PathLike | None = None,
    out_dir: PathLike | None = None,
) -> CutSet:
    """The same cuts, with their audio dereverberated and their stored features detached.

    Each cut's theta is `supervision.custom["theta"]`, unless `theta` is given for all. Mono cuts
    get a lazy transform. With `out_dir`, which cuts of several channels need, the audio is
    processed now and written there.
    """
    folder = None if out_dir is None else Path(out_dir)
    location = None if model is None else str(Path(model).absolute())
    streaming = cuts.is_lazy and folder is None
    convert = _Dereverberate(Frontend(array, model, method), location, theta, folder, streaming)
    if streaming:
        return cuts.map(convert)
    converted = [convert(cut) for cut in cuts]
    log_unknown(convert.unknown, len(converted))
    return CutSet(converted)
