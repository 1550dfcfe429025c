"""Processor time per stage, for benchmarks. Mark a stage in the thread that does its work."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_recordings: list[list[tuple[str, float]]] = []


@contextmanager
def timed(stage: str) -> Iterator[None]:
    start = time.thread_time()
    yield
    for recording in _recordings:
        recording.append((stage, time.thread_time() - start))


@contextmanager
def recording() -> Iterator[dict[str, float]]:
    """Seconds per stage, summed over threads. It is filled when the block ends."""
    seconds: dict[str, float] = defaultdict(float)
    _recordings.append([])
    try:
        yield seconds
    finally:
        for stage, elapsed in _recordings.pop():
            seconds[stage] += elapsed
