"""One front end and its options, applied to many utterances."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import length_hint
from pathlib import Path

import numpy as np

from frontend.angles import log_unlabelled, parse_angle
from frontend.dereverb.orientation import DEFAULT_METHOD, check_method
from frontend.errors import FrontendError, naming
from frontend.facing.reading import theta_option
from frontend.facing.track import Theta
from frontend.files import PathLike
from frontend.interop.audio import read_at_rate
from frontend.interop.tally import Tally
from frontend.parallel import Workers, parallel_map
from frontend.pipeline import Frontend
from frontend.signal.stored import Waveform


def _run[Item, Result](
    work: Callable[[Job, Item], list[Result]], part: tuple[Job, Item]
) -> tuple[list[Result], Tally]:
    return work(*part), part[0].tally


@dataclass
class Job:
    """`theta` is one for all, or thetas by name; it overrides the input's own labels."""

    frontend: Frontend
    theta: Theta | dict[str, Theta]
    azimuth: float | None = None
    response: PathLike | None = None
    noise: Path | None = None
    workers: Workers = 1
    tally: Tally = field(default_factory=Tally)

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
        workers: Workers,
    ) -> Job:
        check_method(method or DEFAULT_METHOD, response is not None)
        if azimuth is not None and array is None:
            raise FrontendError("--azimuth needs --array")
        angles = {} if theta is None else theta_option(theta)
        with naming("--azimuth"):
            direction = None if azimuth is None else parse_angle(azimuth)
        frontend = Frontend(array, model, method or DEFAULT_METHOD, device)
        return Job(frontend, angles, direction, response, noise, workers)

    def given_theta(self, *names: str) -> Theta:
        """The theta given for all, or for the first of `names` that has one."""
        given = self.theta
        if not isinstance(given, dict):
            return given
        return next((given[name] for name in names if name in given), None)

    def counted(self, theta: Theta) -> Theta:
        self.tally.count += 1
        self.tally.unknown += theta is None
        return theta

    def enhance(self, samples: Waveform, rate: int, theta: Theta) -> np.ndarray:
        response, noise = (read_at_rate(path, rate) for path in (self.response, self.noise))
        return self.frontend.enhance(samples, rate, theta, self.azimuth, response, noise)

    def _part(self, names: Sequence[str]) -> Job:
        given = self.theta
        own = {n: given[n] for n in names if n in given} if isinstance(given, dict) else given
        return replace(self, theta=own, tally=Tally())

    def map[Item, Result](
        self,
        work: Callable[[Job, Item], list[Result]],
        items: Iterable[Item],
        names: Callable[[Item], Sequence[str]] = lambda _: (),
    ) -> Iterator[Result]:
        """The results in order. `work` gets a job of its own, with only the thetas of `names`."""
        parts, total = ((self._part(names(item)), item) for item in items), length_hint(items)
        for results, tally in parallel_map(
            partial(_run, work), parts, self.workers, "audio", total
        ):
            self.tally.add(tally)
            yield from results

    def finish(self) -> None:
        if self.theta != {} or self.tally.count > 1:
            log_unlabelled(self.tally.unknown, self.tally.count)
        self.tally.finish()


type Work[Result] = Callable[[Job, Waveform, int], Result]
"""What is done to an utterance's audio, at its sampling rate."""
