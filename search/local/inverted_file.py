"""The two-dimensional inverted index.

A term is the key `first * width + second`: a phrase's two words, or one word and a width of 1.
`starts[first]` opens a row of `postings`, in which each occurrence is `second * views + view`, in
order. So only the pairs that occur take space, usually four bytes an occurrence.
"""

import tempfile
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from search.arrays import Array, bounds_of, ranges

CHUNK = 2_000_000


class Postings(NamedTuple):
    """Term `terms[n]` of a query has the weight `weights[n]` in `holders[n]`."""

    terms: Array
    holders: Array
    weights: Array


class InvertedFile(NamedTuple):
    starts: Array
    postings: Array
    width: int
    views: int

    def look_up(self, keys: Array) -> Postings:
        """How often each view holds each of these distinct keys."""
        first, second = np.divmod(keys, self.width)
        stops = self.starts[first + 1]
        low = self._bisect(self.starts[first], stops, second * self.views)
        high = self._bisect(low, stops, (second + 1) * self.views)
        terms = np.repeat(np.arange(len(keys)), high - low)
        pairs = terms * self.views + self.postings[ranges(low, high)] % self.views
        changes = np.flatnonzero(np.diff(pairs, prepend=-1))
        counts = np.diff(changes, append=len(pairs))
        return Postings(terms[changes], pairs[changes] % self.views, counts)

    def _bisect(self, low: Array, high: Array, wanted: Array) -> Array:
        """`searchsorted`, with a range of its own for each value."""
        low, high = low.copy(), high.copy()
        while len(open_ := np.flatnonzero(low < high)):
            middle = (low[open_] + high[open_]) // 2
            is_before = self.postings[middle] < wanted[open_]
            low[open_] = np.where(is_before, middle + 1, low[open_])
            high[open_] = np.where(is_before, high[open_], middle)
        return low


class InvertedFileBuilder:
    """Collects on disk and sorts in place, so that memory holds the occurrences only once."""

    def __init__(self, word_count: int, width: int, views: int) -> None:
        self._word_count, self._width, self._views = word_count, width, views
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (`finish` closes it)

    def add(self, view: int, keys: Array) -> None:
        self._spool.write((keys.astype(np.int64) * self._views + view).tobytes())

    def finish(self, keep: Callable[[Array, Array], Array] | None = None) -> InvertedFile:
        """`keep(keys, views)` filters occurrences. It sees all those of one key together."""
        with self._spool as spool:
            spool.seek(0)
            codes = np.fromfile(spool, np.int64)
        codes.sort()
        row = self._width * self._views
        postings = np.empty(len(codes), np.uint32 if row <= 2**32 else np.int64)
        sizes, filled = np.zeros(self._word_count, np.int64), 0
        edges = np.searchsorted(codes, codes[::CHUNK] // row * row)
        for start, stop in pairwise([*edges, len(codes)]):
            chunk = codes[start:stop]
            if keep:
                chunk = chunk[keep(*np.divmod(chunk, self._views))]
            first, postings[filled : filled + len(chunk)] = np.divmod(chunk, row)
            sizes += np.bincount(first, minlength=self._word_count)
            filled += len(chunk)
        return InvertedFile(bounds_of(sizes), postings[:filled], self._width, self._views)
