import contextlib
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import psutil

Item = TypeVar("Item")


@dataclass(frozen=True)
class Measurement:
    work: str
    milliseconds: float
    baseline: float | None = None
    # What the baseline is.
    beside: str = ""
    peak_mb: float | None = None


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def median(work: Callable[[Item], object], items: Iterable[Item]) -> float:
    return statistics.median(milliseconds(partial(work, item)) for item in items)


def in_turns(pairs: Iterable[Sequence[Callable[[], object]]]) -> tuple[float, float]:
    """The median time of each side. Taking turns cancels out a machine whose speed drifts."""
    first, second = zip(*[list(map(milliseconds, pair)) for pair in pairs], strict=True)
    return statistics.median(first), statistics.median(second)


@contextlib.contextmanager
def memory_of_children() -> Iterator[list[float]]:
    """Samples of the resident megabytes of all the processes that this one has started."""
    samples, is_over = [0.0], threading.Event()

    def sample() -> None:
        while not is_over.wait(0.25):
            with contextlib.suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                samples.append(sum(child.memory_info().rss for child in children) / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        is_over.set()
