"""Adding fbank and each speaker's CMVN statistics to a Kaldi data folder."""

from collections.abc import Iterator
from pathlib import Path

import kaldiio
import numpy as np

from frontend.errors import FrontendError
from frontend.files import atomic, refuse_to_overwrite, write_text
from frontend.interop import kaldi
from frontend.interop.tally import Tally
from frontend.parallel import Workers, parallel_map
from frontend.signal.fbank import OPTIONS, fbank
from frontend.signal.stored import Waveform

_OUTPUTS = ("feats.scp", "feats.ark", "cmvn.scp", "cmvn.ark", "utt2num_frames", "conf/fbank.conf")
_SHORTEST = 0.025


def _fbank(_: kaldi.Segment, samples: Waveform, rate: int) -> tuple[int, np.ndarray]:
    if len(samples) > 1:
        raise FrontendError(f"it has {len(samples)} channels: run `enhance` first")
    if samples.shape[1] < _SHORTEST * rate:
        raise FrontendError("it is shorter than one frame")
    return rate, fbank(np.asarray(samples), sample_frequency=rate)


def _features(recording: kaldi.Recording) -> tuple[list[tuple[str, tuple[int, np.ndarray]]], Tally]:
    tally = Tally()
    return kaldi.map_segments(_fbank, recording, tally), tally


def _write_matrices(path: Path, matrices: Iterator[tuple[str, np.ndarray]]) -> dict[str, str]:
    """Gives the entries of the archive's script."""
    places = {}
    with atomic(path) as temporary, temporary.open("wb") as archive:
        for key, matrix in matrices:
            places[key] = f"{path.absolute()}:{archive.tell() + len(key.encode()) + 1}"
            kaldiio.save_ark(archive, {key: matrix})
    return places


def add_features(folder: Path, workers: Workers) -> None:
    """`conf/fbank.conf` gets the options with which compute-fbank-feats gives the same."""
    recordings, talkers = kaldi.read_recordings(folder), kaldi.read_values(folder / "utt2spk")
    refuse_to_overwrite(folder / name for name in _OUTPUTS)
    tally, frames, rates = Tally(), {}, set()
    statistics: dict[str, np.ndarray] = {}

    def matrices() -> Iterator[tuple[str, np.ndarray]]:
        for done, own in parallel_map(_features, recordings, workers, "fbank"):
            tally.add(own)
            for key, (rate, features) in done:
                rates.add(rate)
                if len(rates) > 1:
                    raise FrontendError(f"{folder}: {key} is at {rate} Hz, unlike those before it")
                frames[key], x = len(features), features.astype(float)
                sums = np.array([[*x.sum(0), len(x)], [*(x**2).sum(0), 0]])
                talker = talkers.get(key, key)
                statistics[talker] = statistics.get(talker, 0) + sums
                yield key, features
        if not frames:
            tally.finish()

    kaldi.write_table(folder / "feats.scp", _write_matrices(folder / "feats.ark", matrices()))
    places = _write_matrices(folder / "cmvn.ark", iter(sorted(statistics.items())))
    kaldi.write_table(folder / "cmvn.scp", places)
    kaldi.write_table(folder / "utt2num_frames", frames)
    options = (f"--{k}={v}\n" for k, v in (OPTIONS | {"sample_frequency": rates.pop()}).items())
    write_text(folder / "conf/fbank.conf", "".join(options).replace("_", "-").lower())
    tally.finish()
