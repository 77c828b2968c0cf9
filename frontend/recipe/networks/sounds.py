"""Audio files as the networks' recipes draw on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.interop.audio import at_rate, audio_files, audio_shape, read_audio
from frontend.signal import SAMPLING_RATE

_SECONDS_A_DRAW = 3


@dataclass(frozen=True)
class SoundFile:
    """Call it for its mono waveform at 16 kHz. `modified` makes a changed file another one."""

    path: Path
    modified: float

    def __call__(self) -> np.ndarray:
        return _load(self)

    def seconds(self) -> float:
        with naming(self.path):
            _, length, rate = audio_shape(self.path)
        return length / rate


@lru_cache(maxsize=8)
def _load(file: SoundFile) -> np.ndarray:
    samples, rate = read_audio(file.path)
    return at_rate(samples.mean(0, keepdims=True), rate, SAMPLING_RATE)


def sound_files(sources: list[Path]) -> list[SoundFile]:
    found = []
    for source in sources:
        own = [source / name for name in audio_files(source)] if source.is_dir() else [source]
        if not own or not source.exists():
            raise FrontendError(f"{source}: neither an audio file nor a folder with any")
        found += [SoundFile(path.resolve(), path.stat().st_mtime) for path in own]
    return found


def by_duration(files: Sequence[SoundFile]) -> list[SoundFile]:
    """Each file as often as it is long, so that all speech is drawn about equally."""
    return [own for own in files for _ in range(max(1, round(own.seconds() / _SECONDS_A_DRAW)))]
