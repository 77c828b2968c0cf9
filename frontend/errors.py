"""The one exception type for a user's mistake."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class FrontendError(Exception):
    """Bad input or settings. The message is one line that names the file, if any, and the cause."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put the name of the file or utterance in front of any error about it."""
    try:
        yield
    except FrontendError as error:
        raise FrontendError(f"{subject}: {error}") from error


def check_status(command: str, status: int, messages: bytes) -> None:
    if status:
        cause = messages.decode(errors="replace").strip().rpartition("\n")[2]
        raise FrontendError(f"{command}: exit status {status} {cause}")


def run_command(program: str, command: Callable[[], None]) -> int:
    """The exit status of `command`. A user's mistake becomes one line on standard error."""
    try:
        command()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (FrontendError, OSError) as error:
        print(f"{program}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
