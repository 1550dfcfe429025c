"""What products are filtered and looked up by: attributes, words and codes."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from uuid import UUID

from django.db import connection

from mvweb.models import Catalog, Facet
from mvweb.services.catalog.amounts import amount_in
from search.identifiers.product_codes import codes_in, codes_of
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


def names(catalog: Catalog) -> frozenset[str]:
    """All that its products can be filtered by."""
    return _names(catalog.pk, catalog.uid, catalog.edits)


@lru_cache(maxsize=16)
def _names(catalog_id: int, uid: UUID, edits: int) -> frozenset[str]:
    return frozenset(_distinct("name", "name", catalog_id=catalog_id)) - {CODE}


def offered(catalog: Catalog) -> dict[str, list[str]]:
    """Each attribute, with some of its values."""
    return _offered(catalog.pk, catalog.uid, catalog.edits)


@lru_cache(maxsize=16)
def _offered(catalog_id: int, uid: UUID, edits: int) -> dict[str, list[str]]:
    return {
        name: _distinct("value", "label", MAX_OFFERED, catalog_id=catalog_id, name=name)
        for name in sorted(_names(catalog_id, uid, edits) - {"product"})
        if role_of(name) not in PROSE
    }


def _distinct(column: str, shown: str, most: int = 10**6, **equal: int | str) -> list[str]:
    """For each value of the column, in order, what one of its facets has in the `shown` column.

    It hops through the index from one value to the next, where DISTINCT would read every row.
    """
    facets = f"{Facet._meta.db_table} WHERE " + " AND ".join(f"{key} = %({key})s" for key in equal)
    statement = f"""
        WITH RECURSIVE hops(found) AS (
            SELECT MIN({column}) FROM {facets}
            UNION ALL
            SELECT (SELECT MIN({column}) FROM {facets} AND {column} > found)
            FROM hops WHERE found IS NOT NULL
        )
        SELECT (SELECT {shown} FROM {facets} AND {column} = found LIMIT 1)
        FROM hops WHERE found IS NOT NULL LIMIT {most}
    """
    with connection.cursor() as cursor:
        cursor.execute(statement, equal)
        return [text for (text,) in cursor.fetchall()]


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
