"""Ends a block of code at Ctrl-C, or when a service manager asks for it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_stopped() -> Iterator[None]:
    """Clean-up that takes over a second must stand outside the innermost such block."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, _stop)
    try:
        with suppress(SystemExit):
            yield
    finally:
        signal.alarm(0)


def _stop(*_: object) -> None:
    # Python drops an exception that is raised during a finaliser, so this is repeated.
    signal.alarm(1)
    # A KeyboardInterrupt during an import can make Python exit as if killed, even when caught.
    sys.exit()
