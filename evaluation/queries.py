"""What an evaluation asks, and which answers count as right."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from search.corpus import View
from search.errors import InputError
from search.holdout import hold_out

Relevance = Literal["product", "category"]

MAX_HELD_OUT_QUERIES = 2000


class Label(NamedTuple):
    product: str
    category: str


class Query(NamedTuple):
    name: str
    product: str
    category: str
    pictures: Sequence[str]
    place: str = ""


def held_out_queries(
    views: Sequence[View], labels: Mapping[int, Label], seed: int
) -> tuple[list[View], list[Query]]:
    """The views that stay in the catalogue, and a query for each product that has several."""
    split = hold_out(views, seed, most_queries=MAX_HELD_OUT_QUERIES)
    if not split.queries:
        raise InputError("No product has two pictures, so none can be held out; use a query set")
    queries = [
        Query(label.product, *label, [view.picture for view in held])
        for held in split.queries
        for label in [labels[held[0].product]]
    ]
    return split.kept, sorted(queries)


def remarks(
    queries: Sequence[Query], views: Sequence[View], labels: Mapping[int, Label], by: Relevance
) -> list[str]:
    """What a reader of the results must know. Raises if nothing can be scored."""
    known = {getattr(labels[view.product], by) for view in views} - {""}
    pictures = {view.picture for view in views}
    absent = [query for query in queries if getattr(query, by) not in known]
    leaked = [query for query in queries if pictures.intersection(query.pictures)]
    notes = []
    if absent:
        place, wanted = absent[0].place or absent[0].name, getattr(absent[0], by)
        first = f"{place}: the catalogue has no {by} {wanted!r}"
        if len(absent) == len(queries):
            other = "category" if by == "product" else "product"
            raise InputError(f"{first}, and no query has a right answer. Is relevance by {other}?")
        notes.append(f"{first}. Queries with no right answer, scored apart: {len(absent)}.")
    if leaked:
        notes.append(
            f"{leaked[0].place or leaked[0].name}: its photo is also in the catalogue. Queries "
            f"with such a photo, which flatters every method: {len(leaked)}."
        )
    return notes


def fingerprint(
    queries: Sequence[Query], views: Sequence[View], labels: Mapping[int, Label]
) -> str:
    """The same for the same pictures, names and labels, in any installation."""
    catalog = sorted((*labels[view.product], view.name.title, view.picture) for view in views)
    asked = [(query.product, query.category, *query.pictures) for query in queries]
    return hashlib.sha256(repr((catalog, asked)).encode()).hexdigest()[:16]
