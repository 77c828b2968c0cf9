"""One front end and its options, applied to many utterances."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from frontend.angles import log_unknown, parse_angle, read_angles
from frontend.dereverb.orientation import DEFAULT_METHOD, check_method
from frontend.errors import FrontendError, naming
from frontend.files import PathLike
from frontend.interop.audio import read_at_rate
from frontend.pipeline import Frontend
from frontend.signal.stored import Waveform

log = logging.getLogger(__name__)


@dataclass
class Job:
    """`theta` is one angle for all, or angles by name; it overrides the input's own labels."""

    frontend: Frontend
    theta: float | dict[str, float]
    azimuth: float | None = None
    response: PathLike | None = None
    noise: Path | None = None
    _failures: list[str] = field(default_factory=list)
    _count: int = 0
    _unknown: int = 0

    @staticmethod
    def from_options(
        array: str | None,
        model: Path | None,
        method: str | None,
        theta: str | None,
        azimuth: str | None,
        response: Path | None,
        noise: Path | None,
        device: str,
    ) -> Job:
        check_method(method or DEFAULT_METHOD, response is not None)
        if azimuth is not None and array is None:
            raise FrontendError("--azimuth needs --array")
        angles: float | dict[str, float] = {}
        if theta is not None and Path(theta).is_file():
            angles = read_angles(theta)
        elif theta is not None:
            with naming("--theta names no file"):
                angles = parse_angle(theta)
        with naming("--azimuth"):
            direction = None if azimuth is None else parse_angle(azimuth)
        frontend = Frontend(array, model, method or DEFAULT_METHOD, device)
        return Job(frontend, angles, direction, response, noise)

    def theta_of(self, *names: str, label: float | None = None) -> float | None:
        """The angle given for the first of `names` that has one, or else the input's `label`."""
        given = self.theta
        theta = (
            next((given[n] for n in names if n in given), label)
            if isinstance(given, dict)
            else given
        )
        self._count += 1
        self._unknown += theta is None
        return theta

    def enhance(self, samples: Waveform, rate: int, theta: float | None) -> np.ndarray:
        response, noise = (read_at_rate(path, rate) for path in (self.response, self.noise))
        return self.frontend.enhance(samples, rate, theta, self.azimuth, response, noise)

    @contextmanager
    def attempt(self, *names: str) -> Iterator[None]:
        """If these utterances fail, say why and go on with the rest."""
        try:
            yield
        except (FrontendError, OSError) as error:
            log.error("%s", error)
            self._failures.extend(names)

    def finish(self) -> None:
        if self.theta != {} or self._count > 1:
            log_unknown(self._unknown, self._count)
        if self._failures:
            raise FrontendError(
                f"{len(self._failures)} failed and were left out: {', '.join(self._failures)}"
            )
