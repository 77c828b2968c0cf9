"""Going on past the utterances of a batch that fail, and reporting them at its end."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from frontend.errors import FrontendError

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """What a batch has met: `failures` holds the names and the message of each."""

    failures: list[tuple[Sequence[str], str]] = field(default_factory=list)
    count: int = 0
    unknown: int = 0

    @contextmanager
    def attempt(self, *names: str) -> Iterator[None]:
        """If these utterances fail, note why and go on with the rest."""
        try:
            yield
        except (FrontendError, OSError) as error:
            self.failures.append((names, str(error)))

    def add(self, part: Tally) -> None:
        """Take over a part's counts, and report its failures."""
        for _, message in part.failures:
            log.error("%s", message)
        self.failures += part.failures
        self.count, self.unknown = self.count + part.count, self.unknown + part.unknown

    def finish(self) -> None:
        if names := [name for own, _ in self.failures for name in own]:
            raise FrontendError(f"{len(names)} failed and were left out: {', '.join(names)}")
