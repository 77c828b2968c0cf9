"""Kaldi's 40-dimensional fbank for Lhotse cuts."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lhotse import CutSet, Fbank, NumpyFilesWriter
from lhotse.cut import Cut
from lhotse.features.base import FeatureExtractor, register_extractor

from frontend.errors import FrontendError, naming
from frontend.files import PathLike, refuse_to_overwrite
from frontend.interop.lazy import check_cuts, check_recording
from frontend.interop.loading import audio_errors, check_ids
from frontend.parallel import batches, parallel_map
from frontend.signal import FRAME_SHIFT
from frontend.signal.bands import MEL_BINS
from frontend.signal.compute import Tensor, to_numpy
from frontend.signal.fbank import fbank


@dataclass
class _NoSettings:
    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(data: dict[str, Any]) -> _NoSettings:
        return _NoSettings(**data)


@register_extractor
class KaldiFbank(FeatureExtractor):
    """The features of Kaldi's compute-fbank-feats, on its scale, from mono audio of any type."""

    name = "frontend-kaldi-fbank"
    config_type = _NoSettings
    frame_shift = FRAME_SHIFT
    mix, compute_energy = staticmethod(Fbank.mix), staticmethod(Fbank.compute_energy)

    def feature_dim(self, sampling_rate: int) -> int:
        return MEL_BINS

    def extract(self, samples: Tensor, sampling_rate: int) -> np.ndarray:
        waveform = np.atleast_2d(to_numpy(samples)).astype(np.float32, copy=False)
        if len(waveform) > 1:
            raise FrontendError(
                f"the audio has {len(waveform)} channels: beamform them with dereverberate()"
            )
        if sampling_rate % round(1 / FRAME_SHIFT):
            raise FrontendError(
                f"10 ms is no whole number of samples at {sampling_rate} Hz: resample"
            )
        return fbank(waveform, sample_frequency=sampling_rate)


class _NamedFile(NumpyFilesWriter):
    """Lhotse's names are random, so work that is done again would leave files behind."""

    def __init__(self, folder: Path, identifier: str) -> None:
        super().__init__(folder)
        self._key = hashlib.sha256(identifier.encode()).hexdigest()[:32]

    def write(self, key: str, value: np.ndarray) -> str:
        return super().write(self._key, value)


def _stored(folder: Path, cut: Cut) -> Cut:
    with naming(f"cut {cut.id}"), audio_errors():
        check_recording(cut)
        if cut.num_channels > 1:
            raise FrontendError("it has several channels; dereverberate() makes one")
        return cut.compute_and_store_features(KaldiFbank(), _NamedFile(folder, cut.id))


def with_features(folder: Path, cuts: Iterable[Cut]) -> list[Cut]:
    return [_stored(folder, cut) for cut in cuts]


def store_features(cuts: CutSet, folder: PathLike, jobs: int = 1) -> CutSet:
    """The cuts in their order, with `KaldiFbank` features in the new `folder`.

    Unlike Lhotse's `compute_and_store_features`, it raises an error rather than drop a cut.
    """
    check_cuts(cuts)
    refuse_to_overwrite([Path(folder)])
    check_ids(cuts := cuts.to_eager())
    parts = parallel_map(
        partial(with_features, Path(folder).absolute()), batches(cuts, 16), jobs, "fbank"
    )
    return CutSet([cut for part in parts for cut in part])
