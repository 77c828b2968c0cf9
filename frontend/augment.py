"""The simulator as an augmentation: a random room and face orientation for each cut."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lhotse import CutSet
from lhotse.cut import Cut
from lhotse.utils import fastcopy

from frontend.angles import parse_angle
from frontend.arrays import load_positions
from frontend.errors import FrontendError, naming
from frontend.files import PathLike, refuse_to_overwrite, wave_name
from frontend.interop.cut_theta import without_track
from frontend.interop.cuts import on_new_recording
from frontend.interop.lazy import check_cuts, check_recording, convert_cuts, with_transform
from frontend.interop.loading import audio_errors
from frontend.interop.transform import RoomReverb
from frontend.seeds import random_source
from frontend.signal import SAMPLING_RATE
from frontend.spatial.geometry import MicrophoneArray

Range = float | tuple[float, float]

_LIMITS = {"rt60": (0, 2), "distance": (0.2, 10), "theta": (-360, 360), "snr": (-20, 200)}


def _range(name: str, value: Range) -> tuple[float, float]:
    least, most = _LIMITS[name]
    try:
        low, high = np.broadcast_to(np.asarray(value, float), 2).tolist()
    except TypeError, ValueError:
        low = high = np.nan
    if not least <= low <= high <= most:
        raise FrontendError(f"{name} must be a number or (low, high), from {least} to {most}")
    return low, high


@dataclass(frozen=True)
class _Reverberate:
    ranges: dict[str, tuple[float, float]]
    seed: int | None
    array: MicrophoneArray | None
    out_dir: Path | None

    def __call__(self, cut: Cut) -> Cut:
        with naming(f"cut {cut.id}"):
            check_recording(cut)
            if cut.num_channels > 1 or cut.sampling_rate > SAMPLING_RATE:
                raise FrontendError(f"the simulator takes mono audio of up to {SAMPLING_RATE} Hz")
            rng = random_source(random.getrandbits(64) if self.seed is None else self.seed, cut.id)
            drawn = {name: round(float(rng.uniform(*own)), 2) for name, own in self.ranges.items()}
            drawn["theta"] = parse_angle(drawn["theta"])
            room = RoomReverb(int(rng.integers(2**31)), int(cut.sampling_rate), *drawn.values())
            if self.out_dir is None:
                cut = with_transform(cut, room, "room", room)
            else:
                refuse_to_overwrite([path := self.out_dir / wave_name(cut.id)])
                with audio_errors():
                    samples = cut.load_audio()
                cut = on_new_recording(cut, path, room.heard_by(self.array, samples))
        labelled = [fastcopy(s, custom=without_track(s.custom) | drawn) for s in cut.supervisions]
        return fastcopy(cut, supervisions=labelled)


def reverberate(
    cuts: CutSet,
    *,
    rt60: Range = (0.2, 1.0),
    distance: Range = (1.0, 3.0),
    theta: Range = (-180, 180),
    snr: Range = (20, 40),
    seed: int | None = 0,
    array: PathLike | None = None,
    out_dir: PathLike | None = None,
) -> CutSet:
    """The same cuts, each spoken in a room of its own, with what was drawn on its supervisions.

    A cut's room depends on its id and `seed`. Without a seed it comes from Python's `random`, and
    is new at each call, or at each pass over a lazy set. Mono cuts get a lazy transform; with an
    `array`, the audio is made now and written to `out_dir`.
    """
    check_cuts(cuts)
    given = {"rt60": rt60, "distance": distance, "theta": theta, "snr": snr}
    microphones = None if array is None else load_positions(array)
    if array is not None and out_dir is None:
        raise FrontendError("an array makes new recordings, so it needs an out_dir")
    convert = _Reverberate(
        {name: _range(name, value) for name, value in given.items()},
        None if seed is None else int(seed),
        microphones,
        None if out_dir is None else Path(out_dir),
    )
    return convert_cuts(cuts, convert, writes=out_dir is not None)
