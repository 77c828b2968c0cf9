"""A `Stream` between pipes of 16-bit samples."""

import logging
from collections.abc import Iterator
from pathlib import Path
from threading import Thread
from typing import IO

import numpy as np

from frontend.errors import FrontendError, naming
from frontend.facing.reading import reported_angle
from frontend.interop.streams import STANDARD, reading, writing
from frontend.stream import Stream

log = logging.getLogger(__name__)

_SAMPLE = np.dtype("<i2")
_FULL_SCALE = 2**15 - 1
_RECOVERY = 1.01
_MOST_FRAMES = 4096
_HEADERS = (b"RIFF", b"RF64", b"fLaC", b"OggS")


class _Limiter:
    """Turns down each `size` samples that would clip, and comes back up slowly."""

    def __init__(self, size: int) -> None:
        self._size, self._gain, self._warned = size, 1.0, False

    def __call__(self, samples: np.ndarray) -> bytes:
        for first in range(0, len(samples), self._size):
            own = samples[first : first + self._size]
            self._gain = min(1, _RECOVERY * self._gain, _FULL_SCALE / max(float(abs(own).max()), 1))
            own *= self._gain
            if self._gain < 1 and not self._warned:
                log.warning("the output is turned down wherever it would clip")
                self._warned = True
        return samples.round().astype(_SAMPLE).tobytes()


def _listen(pipe: IO[bytes], stream: Stream) -> None:
    for line in pipe:
        try:
            stream.theta = reported_angle(line.decode(errors="replace").strip())
        except FrontendError as error:
            log.warning("%s: %s", pipe.name, error)


def follow_pipe(path: Path, stream: Stream) -> None:
    """Each line sets theta as it comes. Open for writing too, the pipe outlasts its writers."""
    Thread(target=_listen, args=(path.open("r+b", buffering=0), stream), daemon=True).start()


def _blocks(source: IO[bytes], channels: int) -> Iterator[np.ndarray]:
    """Whatever has arrived, without waiting for more."""
    size, data = channels * _SAMPLE.itemsize, source.read(4)
    if data in _HEADERS:
        raise FrontendError(
            "this is an audio file, with a header: pipe raw samples, "
            "as from `arecord -t raw` or `sox FILE -t raw -e signed -b 16 -`"
        )
    while True:
        whole = len(data) - len(data) % size
        yield np.frombuffer(data[:whole], _SAMPLE).reshape(-1, channels).T
        data = data[whole:]
        if not (more := source.read1(_MOST_FRAMES * size)):  # type: ignore[attr-defined]
            break
        data += more
    if data:
        raise EOFError


def run_pipe(stream: Stream) -> None:
    """From standard input to standard output."""
    limit, cut_short = _Limiter(stream.hop), False
    with reading(STANDARD) as source, writing(STANDARD) as sink, naming("standard input"):
        try:
            for block in _blocks(source, stream.channels):
                sink.write(limit(stream.process(block)))
                sink.flush()
        except EOFError:
            cut_short = True
        sink.write(limit(stream.flush()))
        sink.flush()
        if cut_short:
            raise FrontendError(
                f"it ends within a sample of {stream.channels} channels: it was cut short, "
                "or --channels is wrong"
            )
