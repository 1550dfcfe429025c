"""Looks up a catalogue's products by a code, or by a part number that was read in a photo."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from search.arrays import Array
from search.identifiers.code_forms import GTIN_LENGTH, forms, is_gtin, lookup_key
from search.identifiers.phrases import Phrase, digits_in, phrases, squeezed

SHORTEST_NUMBER = 4
# From these lengths on, a number is not in a photo by chance. The first is for a key or a code
# that has letters, and the second for any other number.
TELLING_KEY, TELLING_NUMBER = 5, 7
# Sizes and amounts, which products also have whose names do not say so.
QUANTITY = re.compile(
    r"([\d.,]+ ?[x*] ?)*[\d.,]+ ?"
    r"([kmnpuµμgt]?(g|l|m|v|w|a|ah|f|h|hz|b)|[cd]l|cm|oz|lbs?|in|ft|pcs|pk|ct|kcal|kj|rpm|%)\W*",
    re.IGNORECASE,
)
# Every best-before date has one.
YEAR = re.compile(r"(19|20)\d\d")
# A number that is part of this many products' texts is not looked into.
MOST_MENTIONS = 2000
SAMPLE = 500


class Identity(NamedTuple):
    key: str = ""
    name: str = ""
    codes: Sequence[str] = ()


class Number(NamedTuple):
    """One of a product's part numbers."""

    text: str
    # It names its product even where the pictures do not.
    is_telling: bool


class Register:
    def __init__(self, identities: Mapping[int, Identity]) -> None:
        self.identities = identities
        # Each table, with those of its products that have changed since it was made.
        self._tables: list[tuple[_Table, Set[int]]] = [(_Table(identities), frozenset())]

    def amended(self, changed: Array, fresh: Register) -> Register:
        """With the products that have these ids as `fresh` has them, or gone if it lacks them."""
        identities, outdated = dict(self.identities), set(changed.tolist())
        for product in outdated:
            identities.pop(product, None)
        identities.update(fresh.identities)
        both = Register(identities)
        both._tables = [(table, stale | outdated) for table, stale in self._tables] + fresh._tables
        return both

    @cached_property
    def has_codes(self) -> bool:
        return any(identity.codes for identity in self.identities.values())

    def by_code(self, scanned: str) -> Sequence[int]:
        """The products that have the most exact form of it that any has."""
        for form in forms(scanned):
            if holders := sorted(self._found(_Table.by_code, form)):
                return holders
        return sorted(self._found(_Table.by_key, scanned))

    def by_number(self, read: Phrase) -> dict[int, Number]:
        """The products that have this part number, each with the number as it has it."""
        if len(read.squeezed) < SHORTEST_NUMBER or not digits_in(read.text):
            return {}
        if is_gtin(read.squeezed) and (holders := self.by_code(read.squeezed)):
            return dict.fromkeys(holders, Number(read.squeezed, is_telling=True))
        mentions = list(islice(self._found(_Table.mentions, read.squeezed), MOST_MENTIONS))
        return {
            product: number
            for product in (mentions if len(mentions) < MOST_MENTIONS else ())
            if (number := self.numbers(product).get(read.squeezed))
        }

    def numbers(self, product: int) -> dict[str, Number]:
        """By their squeezed form: its key, its codes, and words of its name that have digits."""
        key, name, codes = self.identities.get(product, Identity())
        found = {
            phrase.squeezed: Number(phrase.text, len(phrase.squeezed) >= TELLING_NUMBER)
            for phrase in phrases(name)
            if all(map(digits_in, phrase.text.split())) and not YEAR.fullmatch(phrase.text)
        }
        for text in (*codes, key):
            form, has_letters = squeezed(text), any(map(str.isalpha, text))
            found[form] = Number(
                text, len(form) >= (TELLING_KEY if has_letters else TELLING_NUMBER)
            )
        return {
            form: number
            for form, number in found.items()
            if len(form) >= SHORTEST_NUMBER
            and digits_in(number.text)
            and not QUANTITY.fullmatch(number.text)
        }

    def barcodes_differ(self, *products: int) -> bool:
        """Whether two products have retail barcodes, and share none. Then they are two things."""
        first, second = (
            {
                code
                for code in self.identities.get(product, Identity()).codes
                if is_gtin(code.zfill(GTIN_LENGTH))
            }
            for product in products
        )
        return bool(first and second) and first.isdisjoint(second)

    def is_labelled(self, product: int) -> bool:
        """Whether it has a number that is printed on things. Plain ones are mostly database ids."""
        numbers = (number.text for number in self.numbers(product).values())
        return any(digits_in(text) >= 3 and any(map(str.isalpha, text)) for text in numbers)

    @cached_property
    def has_labels(self) -> bool:
        """Whether any of a sample of the products is labelled."""
        products = sorted(self.identities)
        return any(map(self.is_labelled, products[:: 1 + len(products) // SAMPLE]))

    def singled_out(self, twins: Collection[int], read: Iterable[Phrase]) -> tuple[int, str] | None:
        """The one twin whose key, or all of whose name's own words, were read, and those words.

        A word that all twins have is no twin's own.
        """
        seen = {phrase.squeezed: phrase.text for phrase in read}
        identities = {twin: self.identities.get(twin, Identity()) for twin in twins}
        words = {
            twin: list(filter(None, map(squeezed, identity.name.split())))
            for twin, identity in identities.items()
        }
        shared = set.intersection(*map(set, words.values()))
        found: dict[int, list[str]] = {}
        for twin, identity in identities.items():
            own = [word for word in words[twin] if word not in shared]
            for wanted in ([squeezed(identity.key)], own, ["".join(own)]):
                if len("".join(wanted)) > 1 and all(word in seen for word in wanted):
                    found.setdefault(twin, wanted)
        # "M6 long" has all the words of "M6", and is the better answer.
        fullest = [
            twin
            for twin, wanted in found.items()
            if all({*other} < {*wanted} for rival, other in found.items() if rival != twin)
        ]
        return (fullest[0], " ".join(seen[word] for word in found[fullest[0]])) if fullest else None

    def _found(self, look_up: Callable[[_Table, str], Iterable[int]], text: str) -> Iterator[int]:
        for table, stale in self._tables:
            yield from (product for product in look_up(table, text) if product not in stale)


class _Table:
    """Finds some products by their texts. Each of its parts is made when it is first needed."""

    def __init__(self, identities: Mapping[int, Identity]) -> None:
        self.identities = identities

    def by_code(self, form: str) -> Sequence[int]:
        return self._by_code.get(form, ())

    def by_key(self, key: str) -> Sequence[int]:
        return self._by_key.get(key, ())

    def mentions(self, form: str) -> Iterator[int]:
        """The products that have it anywhere. One scan of all texts is as quick as an index."""
        text, starts, products = self._all_texts
        position = text.find(form)
        while position >= 0:
            row = bisect_right(starts, position) - 1
            yield products[row]
            position = text.find(form, starts[row + 1])

    @cached_property
    def _by_code(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for product, identity in self.identities.items():
            for key in {lookup_key(code) for code in identity.codes}:
                holders[key].append(product)
        return dict(holders)

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        """A key without a digit is no code, but a printed label may hold it."""
        keys = ((identity.key, product) for product, identity in self.identities.items())
        return {key: [product] for key, product in keys if key and not digits_in(key)}

    @cached_property
    def _all_texts(self) -> tuple[str, list[int], list[int]]:
        """A line for each product, where each line starts, and the products' ids."""
        lines = (" ".join([key, name, *codes]) for key, name, codes in self.identities.values())
        text = squeezed("\n".join(line.replace("\n", " ") for line in lines))
        starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        return text, starts, list(self.identities)
