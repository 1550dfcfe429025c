"""What products are filtered and looked up by: attributes, words and codes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from uuid import UUID

from django.db.models import Min, QuerySet

from mvweb.models import Catalog, Facet, Product
from search.errors import InputError
from search.identifiers.code_forms import comparable
from search.identifiers.register import Identity, Register
from search.sources.roles import CATEGORIES, CATEGORY_SEPARATOR, Role, folded, role_of

CODE, WORDS = "", ("words", "name")
# Their values are neither lists nor worth offering as a filter.
PROSE = {Role.DESCRIPTION, Role.LINK}
MAX_LENGTH, MAX_CONDITIONS, MAX_OFFERED = 200, 32, 200

Where = Sequence[tuple[str, str]]


def words_of(key: str, name: str, category: str, attributes: Mapping[str, str]) -> str:
    return folded("\n".join([key, name, category, *_codes(attributes)]))


def rows_of(key: str, category: str, attributes: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """The name, value and label of each of a product's facets."""
    labels = {(name, folded(label)): label for name, label in _pairs(key, category, attributes)}
    return [
        (name, value, label)
        for (name, value), label in labels.items()
        if value and max(len(name), len(value)) <= MAX_LENGTH
    ]


def parse(conditions: Iterable[str]) -> Where:
    where = [condition.partition("=") for condition in conditions]
    if wrong := [key for key, equals, _ in where if not equals]:
        raise InputError(f"The filter {wrong[0]!r} is not KEY=VALUE")
    return [(key, value) for key, _, value in where]


def matching(catalog: Catalog, where: Where) -> QuerySet[Product]:
    """A product needs every word, and for each other key one of its values."""
    products, words, values = catalog.products.all(), [], defaultdict(list)
    for key, value in where:
        if folded(key) in WORDS:
            words += folded(value).split()
        else:
            values[folded(key)].append(folded(value))
    if len(where) + len(words) > MAX_CONDITIONS:
        raise InputError(f"A filter may have up to {MAX_CONDITIONS} conditions and words")
    for word in words:
        products = products.filter(words__contains=word)
    for name, own in values.items():
        named = catalog.facets.filter(name=name)
        if name == CODE or not (name == "category" or named.exists()):
            known = ", ".join(["words", "product", *offered(catalog)])
            raise InputError(f"No product has the attribute {name!r}; filter by {known}")
        products = products.filter(pk__in=named.filter(value__in=own).values("product"))
    return products


def register_of(catalog: Catalog) -> Register:
    codes = defaultdict(list)
    for code, product in catalog.facets.filter(name=CODE).values_list("value", "product"):
        codes[product].append(code)
    rows = catalog.products.order_by("pk").values_list("pk", "key", "name")
    return Register({pk: Identity(key, name, codes.get(pk, ())) for pk, key, name in rows})


def offered(catalog: Catalog) -> dict[str, list[str]]:
    """Each attribute, with some of its values."""
    return _offered(catalog.uid, catalog.edits)


@lru_cache(maxsize=16)
def _offered(uid: UUID, edits: int) -> dict[str, list[str]]:
    facets = Facet.objects.filter(catalog__uid=uid).exclude(name__in=(CODE, "product"))
    values = defaultdict(list)
    for name, _, label in (
        facets.values_list("name", "value").annotate(Min("label")).order_by("name", "value")
    ):
        values[name].append(label)
    return {name: own[:MAX_OFFERED] for name, own in values.items() if role_of(name) not in PROSE}


def _pairs(key: str, category: str, attributes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    yield "product", key
    for path in (category, *attributes.get(CATEGORIES, "").split(CATEGORY_SEPARATOR)):
        levels = path.split(" > ")
        for depth, level in enumerate(levels, 1):
            yield from (("category", level), ("category", " > ".join(levels[:depth])))
    for name, value in attributes.items():
        if folded(name) != CODE:
            parts = [] if role_of(name) in PROSE else value.split(", ")
            yield from ((folded(name), part) for part in (value, *parts))
    # A key without a digit is taken for a name. A catalogue with no codes needs no scanning.
    keys = [key] if re.search(r"\d", key) else []
    yield from ((CODE, comparable(code)) for code in (*keys, *_codes(attributes)))


def _codes(attributes: Mapping[str, str]) -> list[str]:
    return [
        code
        for name, value in attributes.items()
        if role_of(name) == Role.CODES
        for code in value.split(", ")
    ]
