"""The codes and part numbers in a query's photos, and the products that they name."""

from collections.abc import Iterator
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from search.encoders.print_reader import Print
from search.features import Extractor
from search.identifiers.phrases import Phrase, phrases
from search.identifiers.register import Register
from search.imaging.barcodes import CodeReader
from search.pipeline.query import Query

MOST_CODES = 8
MOST_PRODUCTS_PER_CODE = 100
# Print names a product only if each of its characters is at least this likely.
LEGIBLE = 0.75


class Mark(NamedTuple):
    product: int
    # A `hint` is a part number so short that it may be in the photo by chance.
    kind: Literal["code", "number", "hint"]
    text: str
    # Which photo it is in, and where, in fractions of all of that photo.
    photo: int
    x: float
    y: float


class Printed(NamedTuple):
    phrase: Phrase
    photo: int
    x: float
    y: float


def scanned(query: Query, register: Register, is_inverted: bool = False) -> list[Mark]:
    """Each photo is scanned whole, and so only once for all the objects in it."""
    marks = []
    for photo, scan in enumerate(query.whole().features(CodeReader(is_inverted))):
        inside = [code for code in scan.codes if query.part(photo).contains(code.x, code.y)]
        for text, x, y in inside[:MOST_CODES]:
            products = _allowed(query, list(register.by_code(text)))[:MOST_PRODUCTS_PER_CODE]
            marks += [Mark(product, "code", text, photo, x, y) for product in products]
    return marks


def printed(query: Query, reader: Extractor[Print]) -> Iterator[Printed]:
    for photo, found in enumerate(query.features(reader)):
        for line in found.lines:
            x, y = query.part(photo).in_whole(np.array([line.x, line.y])).tolist()
            for phrase in phrases(line.text, line.chances):
                if phrase.certainty >= LEGIBLE:
                    yield Printed(phrase, photo, x, y)


def numbered(query: Query, register: Register, read: list[Printed]) -> list[Mark]:
    """A number that several products have names none, and nor does a part of a longer one."""
    holders = {place: register.by_number(place.phrase) for place in read}
    known = {place.phrase.squeezed for place in read if holders[place]}
    marks = []
    for place, numbers in holders.items():
        products, form = _allowed(query, list(numbers)), place.phrase.squeezed
        if len(products) == 1 and not any(form in longer for longer in known - {form}):
            number = numbers[products[0]]
            kind: Literal["number", "hint"] = "number" if number.is_telling else "hint"
            marks.append(Mark(products[0], kind, place.phrase.text, *place[1:]))
    return marks


def _allowed(query: Query, products: list[int]) -> list[int]:
    return (
        sorted(compress(products, query.allows(np.array(products, np.int64)))) if products else []
    )
