"""Barcodes and QR codes in the photos, which name a product outright."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from search.corpus import Codes
from search.fusion import as_cosines
from search.imaging.barcodes import CodeReader, comparable
from search.pipeline.answer import Hit
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.scorer import Scores

MOST_CODES = 8
MOST_PRODUCTS_PER_CODE = 100
# A photo of a label alone has a cosine below this to every product.
CLEAR_COSINE = 0.3
# Look-alikes come within this of each other in cosine, and between those the code decides.
LOOK_ALIKE_GAP = 0.2


def named_products(query: Query, codes: Codes) -> dict[int, str]:
    """The allowed products that a code in the photos names, each with that code."""
    if not codes:
        return {}
    found = dict.fromkeys(code for scan in query.features(CodeReader()) for code in scan.codes)
    named: dict[int, str] = {}
    for code in list(found)[:MOST_CODES]:
        products = np.array(codes.get(comparable(code), ()), np.int64)
        if query.among is not None:
            products = products[np.isin(products, query.among)]
        named |= dict.fromkeys(products[:MOST_PRODUCTS_PER_CODE].tolist(), code)
    return named


def is_contradicted(named: dict[int, str], scores: Scores, layout: Layout) -> bool:
    """Whether the photos clearly show another product, so that the code may be a neighbour's."""
    cosines = as_cosines(scores.distances)
    of_named = cosines[np.isin(layout.products[scores.slots], list(named))]
    if not len(of_named):
        return False
    return bool(cosines.max() >= CLEAR_COSINE and cosines.max() - of_named.max() > LOOK_ALIKE_GAP)


def with_codes_first(
    groups: Sequence[list[Hit]], named: dict[int, str], is_contradicted: bool, is_calibrated: bool
) -> list[list[Hit]]:
    """The groups of hits, with each named product as a group of its own at their head.

    Where the photos contradict the code, their product leads, and each side has half the belief.
    """
    by_product = {hit.product: hit for group in groups for hit in group}
    unnamed = ([hit for hit in group if hit.product not in named] for group in groups)
    others = [group for group in unnamed if group]
    leading = others[:1] if is_contradicted else []
    of_codes = 0.5 if is_contradicted else 1

    def believed(hit: Hit, probability: float) -> Hit:
        return replace(hit, probability=probability if is_calibrated else None)

    distance = leading[0][0].distance if leading else 0
    by_code = [
        replace(
            by_product.get(product, Hit(product, 0, None)),
            distance=distance,
            code=code,
            twin_group=None,
        )
        for product, code in named.items()
    ]
    rest = [
        [believed(hit, (1 - of_codes) * (hit.probability or 0)) for hit in group]
        for group in others
    ]
    coded = [[believed(hit, of_codes / len(named))] for hit in by_code]
    return rest[: len(leading)] + coded + rest[len(leading) :]
