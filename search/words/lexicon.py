"""Finds the products that have the very words that were typed."""

import copy
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from search.arrays import Array, is_among
from search.identifiers.code_forms import lookup_key
from search.identifiers.phrases import digits_in
from search.sources.roles import without_accents

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
SHORTEST_PREFIX = 3
MOST_COMPLETIONS = 200
# What a word is worth that only begins like the typed one, or lacks its plural ending.
INFLECTED = 0.7


class Exactness(IntEnum):
    """A product that is more exact comes first, whatever the pictures say."""

    NONE = 0
    # It has every word, and one of those is a part number.
    NUMBER = 1
    NAME = 2
    # One of its codes, or its key without the punctuation.
    CODE = 3
    KEY_IN_OTHER_CASE = 4
    KEY = 5


class Wording(NamedTuple):
    product: int
    key: str
    name: str
    codes: Sequence[str]
    # Its categories and attributes.
    others: Sequence[str]


class WordMatches(NamedTuple):
    """Each array has a row for each product that has any of the words, in order of id."""

    products: Array
    # The share of the typed words that it has, where rare words count for more.
    coverage: Array
    exactness: Array


class Lexicon:
    def __init__(self, wordings: Iterable[Wording]) -> None:
        self._tables = [_Table(wordings)]
        # Each has a row for each product of each table.
        self._products = self._tables[0].products
        self._is_current = np.ones(len(self._products), bool)

    def amended(self, changed: Array, fresh: Lexicon) -> Lexicon:
        """With the products that have these ids as `fresh` has them, or gone if it lacks them."""
        both = copy.copy(self)
        both._tables = self._tables + fresh._tables
        both._products = np.append(self._products, fresh._products)
        is_unchanged = self._is_current & ~is_among(self._products, changed)
        both._is_current = np.append(is_unchanged, fresh._is_current)
        return both

    def matches(self, text: str) -> WordMatches:
        count = np.count_nonzero(self._is_current)
        coverage, total = np.zeros(len(self._products)), 0.0
        for word in dict.fromkeys(words(text)):
            worth = np.concatenate([table.worth(word) for table in self._tables]) * self._is_current
            # The inverse document frequency of BM25, as Lucene has it.
            holders = max(1, int(np.count_nonzero(worth)))
            rarity = np.log(1 + (count - holders + 0.5) / (holders + 0.5))
            coverage, total = coverage + rarity * worth, total + rarity
        coverage /= total or 1

        exactness = np.concatenate([table.exactness(text) for table in self._tables])
        if digits_in(text) >= SHORTEST_PREFIX:
            exactness[(exactness == Exactness.NONE) & (coverage > 1 - 1e-9)] = Exactness.NUMBER
        coverage[exactness > 0] = 1
        found = np.flatnonzero(coverage * self._is_current)
        found = found[np.argsort(self._products[found], kind="stable")]
        return WordMatches(self._products[found], coverage[found], exactness[found])


class _Table:
    """The words of some products. What it gives has a row for each of those."""

    def __init__(self, wordings: Iterable[Wording]) -> None:
        products: list[int] = []
        rows: dict[str, list[int]] = defaultdict(list)
        self._exact: dict[tuple[Exactness, str], list[int]] = defaultdict(list)
        for row, (product, key, name, codes, others) in enumerate(wordings):
            products.append(product)
            for word in _index_words(" ".join([key, name, *codes, *others])):
                rows[word].append(row)
            forms = [
                (Exactness.KEY, key),
                (Exactness.KEY_IN_OTHER_CASE, key.casefold()),
                (Exactness.NAME, _joined(name)),
                *((Exactness.CODE, _code(code)) for code in (key, *codes)),
            ]
            for form in forms:
                self._exact[form].append(row)
        self.products = np.array(products, np.int64)
        self._rows, self._words = dict(rows), sorted(rows)

    def worth(self, word: str) -> Array:
        """How well each product has this word."""
        worth = np.zeros(len(self.products))
        if len(word) >= SHORTEST_PREFIX:
            start = bisect_left(self._words, word)
            longer = (
                one for one in self._words[start : start + MOST_COMPLETIONS] if one.startswith(word)
            )
            for form in (*longer, word.removesuffix("s"), word.removesuffix("es")):
                worth[self._rows.get(form, [])] = INFLECTED
        worth[self._rows.get(word, [])] = 1
        return worth

    def exactness(self, text: str) -> Array:
        """How exactly the text as a whole names each product."""
        exactness = np.zeros(len(self.products), np.int8)
        if digits_in(text) >= SHORTEST_PREFIX:
            exactness[self._rows.get(_joined(text), [])] = Exactness.NUMBER
        for form in (
            (Exactness.NAME, _joined(text)),
            (Exactness.CODE, _code(text)),
            (Exactness.KEY_IN_OTHER_CASE, text.casefold()),
            (Exactness.KEY, text),
        ):
            exactness[self._exact.get(form, []) if form[1] else []] = form[0]
        return exactness


def words(text: str) -> list[str]:
    """In lower case, and without accents."""
    return WORD.findall(without_accents(text.casefold()))


def _index_words(text: str) -> set[str]:
    """6205-2RS is also 62052rs, as people often type it."""
    return {*words(text), *(_joined(part) for part in text.split() if not part.isalnum())} - {""}


def _joined(text: str) -> str:
    return "".join(words(text))


def _code(text: str) -> str:
    return _joined(lookup_key(text))
