"""What products are filtered and looked up by: attributes, words and codes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from uuid import UUID

from django.db.models import Min

from mvweb.models import Catalog, Facet
from mvweb.services.catalog.amounts import amount_in
from search.identifiers.product_codes import codes_in, codes_of
from search.identifiers.register import Identity, Register
from search.sources.roles import CATEGORIES, CATEGORY_SEPARATOR, Role, folded, role_of

CODE = ""
NOT_AMOUNTS = {CODE, "product", "category"}
# Their values are neither lists nor worth offering as a filter.
PROSE = {Role.DESCRIPTION, Role.LINK}
MAX_LENGTH = 200
MAX_OFFERED = 200

Row = tuple[str, str, str, float | None]


def words_of(key: str, name: str, category: str, attributes: Mapping[str, str]) -> str:
    return folded("\n".join([key, name, category, *codes_in(attributes)]))


def rows_of(key: str, category: str, attributes: Mapping[str, str]) -> list[Row]:
    """The name, value, label and number of each of a product's facets."""
    labels = {(name, folded(label)): label for name, label in _pairs(key, category, attributes)}
    return [
        (name, value, label, None if name in NOT_AMOUNTS else amount_in(label))
        for (name, value), label in labels.items()
        if value and max(len(name), len(value)) <= MAX_LENGTH
    ]


def register_of(catalog: Catalog) -> Register:
    codes = defaultdict(list)
    for code, product in catalog.facets.filter(name=CODE).values_list("value", "product"):
        codes[product].append(code)
    rows = catalog.products.order_by("pk").values_list("pk", "key", "name")
    return Register({pk: Identity(key, name, codes.get(pk, ())) for pk, key, name in rows})


def names(catalog: Catalog) -> frozenset[str]:
    """All that its products can be filtered by."""
    return _names(catalog.uid, catalog.edits)


@lru_cache(maxsize=16)
def _names(uid: UUID, edits: int) -> frozenset[str]:
    facets = Facet.objects.filter(catalog__uid=uid).exclude(name=CODE)
    return frozenset(facets.values_list("name", flat=True).distinct())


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
    yield from ((CODE, code) for code in codes_of(key, attributes))
