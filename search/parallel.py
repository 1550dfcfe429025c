import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import overload

from search.arrays import Array

CORES = os.process_cpu_count() or 1


class Budget:
    """Lets threads share an amount, such as memory. Who asks for more than all of it goes alone."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, amount: int) -> Iterator[None]:
        amount = min(amount, self._total)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._changed.notify_all()


def on_all_cores[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = CORES
) -> list[Result]:
    """Map with threads, which suffice because Pillow, OpenCV and NumPy release the GIL."""
    if len(items := list(items)) < 2:
        return [work(item) for item in items]  # A new thread starts with cold memory.
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


@overload
def batched(items: Array, size: int) -> Iterator[Array]: ...
@overload
def batched[Item](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]: ...
def batched[Item](items: Array | Sequence[Item], size: int) -> Iterator[Array | Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
