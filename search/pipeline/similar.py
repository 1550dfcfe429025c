"""The products that look like one of the catalogue's own, from its stored vectors."""

import numpy as np

from search.errors import InputError
from search.fusion import Fusion
from search.pipeline.answer import Answer, Hit
from search.pipeline.index import Index
from search.pipeline.query import Query
from search.pipeline.vectors import VectorScorer

# Whole products are compared, each by the mean of its views.
FUSION = Fusion.EF_AVG


def similar(index: Index, product: int, query: Query, k: int) -> Answer:
    """The query has no photos. A product that has none in the index is like no other."""
    scorer, layout = index.stages.scorer, index.layout
    if not isinstance(scorer, VectorScorer):
        raise InputError("Similar products need a method that has vectors, such as the default")
    own = layout.slots(np.array([product]))
    is_wanted = query.allows(layout.products)
    is_wanted[own] = True
    slots = np.flatnonzero(is_wanted)
    if not len(own) or len(slots) < 2:
        return Answer([], layout.products[:0], FUSION)
    vectors = scorer.views_of(own).vectors
    if index.vector_stores is not None:
        slots = scorer.shortlist_for(index.vector_stores, vectors, slots, FUSION, k + 1)
    # Left out any earlier, the product itself would make the store's first answer one short.
    slots = slots[slots != own[0]]
    views = scorer.views_of(slots)
    distances = views.to_products(vectors, views.to_views(vectors[:1]), FUSION)
    order = np.argsort(distances, kind="stable")
    products = layout.products[slots[order]]
    hits = [
        Hit(int(one), float(far), None)
        for one, far in zip(products[:k], distances[order], strict=False)
    ]
    return Answer(hits, products, FUSION)
