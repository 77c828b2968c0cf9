"""Giving any kind of cut a lazy transform, so that it survives all that Lhotse does to cuts."""

import hashlib
from collections import ChainMap
from collections.abc import Callable
from functools import partial
from typing import Any

from lhotse import CutSet, MonoCut, MultiCut, Recording, SupervisionSegment
from lhotse.array import TemporalArray
from lhotse.augmentation import AudioTransform
from lhotse.cut import Cut, MixedCut, PaddingCut
from lhotse.utils import fastcopy

from frontend.errors import FrontendError
from frontend.interop.cut_theta import without_track
from frontend.interop.transform import MixOfCuts


def check_cuts(cuts: object) -> None:
    if not isinstance(cuts, CutSet):
        raise FrontendError(f"expected a Lhotse CutSet, not a {type(cuts).__name__}")


def check_recording(cut: Cut) -> None:
    if not cut.has_recording:
        raise FrontendError("it has features but no audio")


def _moved_custom(cut: Cut, shift: float) -> dict[str, Any]:
    custom = dict(cut.custom or {})
    for name, value in custom.items():
        if isinstance(value, TemporalArray):
            custom[name] = fastcopy(value, start=round(value.start + shift, 8))
        elif isinstance(value, Recording) and shift and not custom.get(f"{name}_unaligned"):
            raise FrontendError(
                f"its custom recording {name!r} cannot follow it to new audio: "
                f"use drop_custom({name!r}), or move_to_memory(), first"
            )
    return custom


def _moved_labels(cut: Cut, offset: float = 0.0) -> tuple[list[SupervisionSegment], dict[str, Any]]:
    """The supervisions and custom fields, for a recording in which the cut starts at `offset`.

    Lhotse keeps alignments and custom arrays on the recording's clock. A track of theta is dropped.
    """
    if isinstance(cut, MixedCut):
        parts = [_moved_labels(own.cut, offset + own.offset) for own in cut.tracks if not own.mute]
        return [s for own, _ in parts for s in own], dict(ChainMap(*(own for _, own in parts)))
    shift, supervisions = offset - cut.start, [s.with_offset(offset) for s in cut.supervisions]
    for own in supervisions:
        own.custom = own.custom and without_track(own.custom)
        own.alignment = own.alignment and {
            kind: [item.with_offset(shift) for item in items]
            for kind, items in own.alignment.items()
        }
    return supervisions, {} if isinstance(cut, PaddingCut) else _moved_custom(cut, shift)


def on_recording(cut: Cut, recording: Recording, channel: int | list[int]) -> MonoCut:
    """`recording` is the cut's own with more transforms, or else starts where the cut does.

    Stored features are dropped, since they are those of the old audio.
    """
    if not isinstance(cut, MixedCut) and recording.sources == cut.recording.sources:
        start, supervisions, custom = cut.start, cut.supervisions, cut.custom
    else:
        start, (supervisions, custom) = 0, _moved_labels(cut)
    labels = [fastcopy(s, recording_id=recording.id, channel=channel) for s in supervisions]
    kind = MultiCut if isinstance(channel, list) else MonoCut
    return kind(cut.id, start, cut.duration, channel, labels, None, recording, custom or None)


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
    return on_recording(cut, recording, stand_in.channels[0])


def with_transform(cut: Cut, transform: AudioTransform, name: str, identity: object) -> MonoCut:
    """Lhotse takes recordings with one id to be the same, so the id depends on `identity`."""
    check_recording(cut)
    if isinstance(cut, MixedCut):
        cut = _as_recording(cut)
    tag, old = hashlib.sha256(repr(identity).encode()).hexdigest()[:8], cut.recording
    transforms = [*(old.transforms or []), transform]
    recording = fastcopy(old, id=f"{old.id}_{name}-{tag}", transforms=transforms)
    channel = cut.channel[0] if isinstance(cut.channel, list) else cut.channel
    return on_recording(cut, recording, channel)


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
