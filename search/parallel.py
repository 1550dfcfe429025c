import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = CORES
) -> list[Result]:
    """Map with threads, which suffice because Pillow, OpenCV and NumPy release the GIL."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def batched(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
