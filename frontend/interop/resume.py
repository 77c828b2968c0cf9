"""Going on with a batch that was interrupted."""

import hashlib
import logging
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from os.path import isfile
from pathlib import Path

from frontend.errors import FrontendError
from frontend.files import PathLike, read_text, refuse_to_overwrite, write_text
from frontend.interop.job import Job

log = logging.getLogger(__name__)

_STAMP = ".unfinished"


def _identity(job: Job, inputs: Iterable[PathLike]) -> str:
    files = (Path(own) for own in (*inputs, job.response, job.noise) if own and isfile(own))
    states = [(str(own.absolute()), own.stat().st_size, own.stat().st_mtime) for own in files]
    settings = job.frontend, job.frontend.model.hashes, job.theta, job.azimuth
    return hashlib.sha256(pickle.dumps((version("asr-frontend"), settings, states))).hexdigest()


@contextmanager
def resumable(
    folder: Path, outputs: Sequence[Path], job: Job, inputs: Iterable[PathLike]
) -> Iterator[None]:
    """Inside, any of `outputs` that exists is from an unfinished run of this very job.

    `inputs` are the files that they are made from. Words that name no file are passed over.
    """
    stamp, identity, made = folder / _STAMP, _identity(job, inputs), not folder.exists()
    if not stamp.exists():
        refuse_to_overwrite(outputs)
    elif done := sum(own.exists() for own in outputs):
        if read_text(stamp) != identity:
            raise FrontendError(
                f"{folder}: holds an unfinished run with other inputs or options: "
                "repeat its command, or remove what it wrote"
            )
        log.info("going on from an unfinished run, which did %d of %d", done, len(outputs))
    write_text(stamp, identity)
    finished = False
    try:
        yield
        finished = True
    finally:
        if finished or not any(own.exists() for own in outputs):
            stamp.unlink()
            with suppress(OSError):
                if made:
                    folder.rmdir()
