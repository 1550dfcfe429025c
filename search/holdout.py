"""Takes some of each product's views out of a catalogue, so that they can serve as queries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from search.corpus import View

MOST_PHOTOS = 3


class HeldOut(NamedTuple):
    kept: list[View]
    # For each product that gave any, its held-out views. They come in a random order.
    queries: list[list[View]]

    @property
    def held(self) -> list[View]:
        return [view for views in self.queries for view in views]


def one_query(views: Sequence[View]) -> int:
    """As many as a user would take, and at most half."""
    return min(MOST_PHOTOS, len(views) // 2)


def hold_out(
    views: Sequence[View],
    seed: int,
    count: Callable[[Sequence[View]], int] = one_query,
    most_queries: int | None = None,
) -> HeldOut:
    """`count` says how many of a product's views are held out. No picture is on both sides."""
    chosen = [group[: count(group)] for group in shuffled_products(views, seed).values()]
    queries = list(filter(None, chosen))[:most_queries]
    pictures = {view.picture for query in queries for view in query}
    return HeldOut([view for view in views if view.picture not in pictures], queries)


def shuffled_products(views: Sequence[View], seed: int) -> dict[int, list[View]]:
    """Each product's views, in an order that depends only on their pictures and the seed.

    So every installation gets the same, and twins give up the same pictures.
    """
    pictures = sorted({view.picture for view in views})
    places = dict(
        zip(pictures, np.random.default_rng(seed).permutation(len(pictures)), strict=True)
    )
    products = defaultdict(list)
    for view in sorted(views, key=lambda view: places[view.picture]):
        products[view.product].append(view)
    return dict(products)
