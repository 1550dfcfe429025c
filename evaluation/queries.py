"""What an evaluation asks, and which answers count as right."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from search.corpus import View
from search.errors import InputError

Relevance = Literal["product", "category"]

MAX_HELD_OUT_PHOTOS, MAX_HELD_OUT_QUERIES = 3, 2000


class Label(NamedTuple):
    product: str
    category: str


class Query(NamedTuple):
    name: str
    product: str
    category: str
    pictures: Sequence[str]
    place: str = ""


def hold_out(
    views: Sequence[View], labels: Mapping[int, Label], seed: int
) -> tuple[list[View], list[Query]]:
    """Take up to three views, and at most half, from each product that has several."""
    random, by_product = np.random.default_rng(seed), defaultdict(list)
    for view in sorted(views, key=lambda view: (labels[view.product], view.picture)):
        by_product[view.product].append(view)
    several = [own for own in by_product.values() if len(own) > 1]
    if not several:
        raise InputError("No product has two pictures, so none can be held out; use a query set")
    queries, held = [], set[int]()
    for at in sorted(random.permutation(len(several))[:MAX_HELD_OUT_QUERIES]):
        own, label = several[at], labels[several[at][0].product]
        chosen = random.permutation(len(own))[: min(MAX_HELD_OUT_PHOTOS, len(own) // 2)]
        held.update(own[n].id for n in chosen)
        queries.append(Query(label.product, *label, [own[n].picture for n in chosen]))
    return [view for view in views if view.id not in held], queries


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
