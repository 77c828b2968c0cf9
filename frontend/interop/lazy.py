"""Giving any kind of cut a lazy transform, so that it survives all that Lhotse does to cuts."""

import hashlib
from collections.abc import Callable
from functools import partial

from lhotse import CutSet, MonoCut, MultiCut, Recording
from lhotse.augmentation import AudioTransform
from lhotse.cut import Cut, MixedCut, PaddingCut
from lhotse.utils import fastcopy

from frontend.errors import FrontendError
from frontend.interop.cut_theta import TRACK
from frontend.interop.transform import MixOfCuts


def check_recording(cut: Cut) -> None:
    if not cut.has_recording:
        raise FrontendError("it has features but no audio")


def on_recording(cut: Cut, recording: Recording, start: float, channel: int | list[int]) -> MonoCut:
    """Stored features are dropped, since they are those of the old audio.

    So is a track of theta, unless the recording keeps the clock of the old one.
    """
    same_clock = not isinstance(cut, MixedCut) and recording.sources == cut.recording.sources
    supervisions = [
        fastcopy(s, recording_id=recording.id, channel=channel) for s in cut.supervisions
    ]
    for own in () if same_clock else supervisions:
        own.custom = own.custom and {k: v for k, v in own.custom.items() if k != TRACK}
    kind = MultiCut if isinstance(channel, list) else MonoCut
    custom = None if isinstance(cut, MixedCut) else cut.custom
    return kind(cut.id, start, cut.duration, channel, supervisions, None, recording, custom)


def _as_recording(cut: MixedCut) -> MonoCut:
    """Lhotse loses a mix's own transforms when it truncates or resamples it, but no recording's."""
    track = cut
    while isinstance(track, MixedCut):
        track = track.first_non_padding_cut
    stand_in = track.recording.sources[0]
    recording = Recording(
        cut.id,
        [stand_in],
        cut.sampling_rate,
        cut.num_samples,
        cut.duration,
        transforms=[MixOfCuts(cut.drop_supervisions().to_dict())],
    )
    mono = on_recording(cut, recording, 0, stand_in.channels[0])
    return fastcopy(mono, custom=track.custom)


def with_transform(cut: Cut, transform: AudioTransform, name: str, identity: object) -> MonoCut:
    """Lhotse takes recordings with one id to be the same, so the id depends on `identity`."""
    check_recording(cut)
    if isinstance(cut, MixedCut):
        cut = _as_recording(cut)
    tag, old = hashlib.sha256(repr(identity).encode()).hexdigest()[:8], cut.recording
    transforms = [*(old.transforms or []), transform]
    recording = fastcopy(old, id=f"{old.id}_{name}-{tag}", transforms=transforms)
    channel = cut.channel[0] if isinstance(cut.channel, list) else cut.channel
    return on_recording(cut, recording, cut.start, channel)


def inside_padding(convert: Callable[[Cut], Cut], cut: Cut) -> Cut:
    """`convert` of all but the cut's padding, which stays silent."""
    if isinstance(cut, PaddingCut):
        return cut.drop_features() if cut.has_recording else cut
    if isinstance(cut, MixedCut) and not cut.transforms:
        sounding = sum(not isinstance(track.cut, PaddingCut) for track in cut.tracks)
        if sounding <= 1:
            tracks = [fastcopy(own, cut=inside_padding(convert, own.cut)) for own in cut.tracks]
            return fastcopy(cut, tracks=tracks)
    return convert(cut)


def convert_cuts(cuts: CutSet, convert: Callable[[Cut], Cut], writes: bool) -> CutSet:
    """A lazy set stays lazy, unless `convert` `writes` new recordings."""
    if writes:
        return CutSet([cut if isinstance(cut, PaddingCut) else convert(cut) for cut in cuts])
    each = partial(inside_padding, convert)
    return cuts.map(each) if cuts.is_lazy else CutSet([each(cut) for cut in cuts])
