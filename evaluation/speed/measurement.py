import contextlib
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import psutil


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


def median[Item](work: Callable[[Item], object], items: Iterable[Item]) -> float:
    return statistics.median(milliseconds(partial(work, item)) for item in items)


def in_turns(pairs: Iterable[Sequence[Callable[[], object]]]) -> tuple[float, float]:
    """The median time of each side. Taking turns cancels out a machine whose speed drifts."""
    first, second = zip(*[list(map(milliseconds, pair)) for pair in pairs], strict=True)
    return statistics.median(first), statistics.median(second)


def _own_bytes(process: psutil.Process) -> int:
    """Only Linux says how much of it is mapped files, which the system can take back."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


@contextlib.contextmanager
def memory_of_children() -> Iterator[list[float]]:
    """Samples of the megabytes of all the processes that this one has started, without files."""
    samples, is_over = [0.0], threading.Event()

    def sample() -> None:
        while not is_over.wait(0.25):
            with contextlib.suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                samples.append(sum(map(_own_bytes, children)) / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        is_over.set()
