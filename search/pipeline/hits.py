"""From distances to hits: products whose code was read come first, and twins stay together."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from search.arrays import Array
from search.pipeline.answer import Hit
from search.pipeline.rivals import Rivals

MOST_TWINS = 100


def arranged(
    rivals: Rivals, allowed: Array, named: dict[int, str], is_picture_first: bool, k: int
) -> tuple[list[Hit], Array]:
    """The hits of the best k groups, and the ids of all scored products in their order.

    `allowed` has the slots that may be found, and `named` the products that codes name.
    """
    distances = rivals.final_distances()
    places = np.argsort(distances, kind="stable")
    products = rivals.layout.products[rivals.first_stage.slots]
    is_named = np.isin(products, list(named))

    by_picture = list(
        islice(_groups(rivals, distances, places[~is_named[places]], allowed, named, k), k)
    )
    leading = by_picture[:1] if is_picture_first else []
    indexed = {
        int(products[place]): _hit(rivals, place, 0) for place in np.flatnonzero(is_named).tolist()
    }
    distance = leading[0][0].distance if leading else 0
    by_code = [
        [replace(indexed.get(product, Hit(product, 0, None)), distance=distance, code=code)]
        for product, code in named.items()
    ]
    hits = [hit for group in (leading + by_code + by_picture[len(leading) :])[:k] for hit in group]
    shown = np.array([hit.product for hit in hits], np.int64)
    return hits, np.append(shown, products[places][~np.isin(products[places], shown)])


def _groups(
    rivals: Rivals, distances: Array, places: Array, allowed: Array, named: dict[int, str], k: int
) -> Iterator[list[Hit]]:
    """Each product's hit, followed by those of the twins that share its best picture."""
    layout, placed = rivals.layout, set(named)
    for place in places:
        if int(layout.products[rivals.first_stage.slots[place]]) in placed:
            continue
        hit = _hit(rivals, place, float(distances[place]))
        placed.add(hit.product)
        entry = rivals.first_stage.best_entry(place, layout)
        group = [hit]
        if len(sharing := layout.sharing_picture(entry)) > 1:
            sharing = sharing[np.isin(layout.slot_of_view[sharing], allowed)]
            for twin in sharing[: max(k, MOST_TWINS)]:
                if (product := int(layout.products[layout.slot_of_view[twin]])) not in placed:
                    placed.add(product)
                    group.append(replace(hit, product=product, best_view=int(layout.views[twin])))
        yield (
            [replace(one, twin_group=layout.picture(entry)) for one in group]
            if group[1:]
            else group
        )


def _hit(rivals: Rivals, place: int, distance: float) -> Hit:
    layout, scores = rivals.layout, rivals.first_stage
    notes = [
        finding.notes[rival]
        for rival in np.flatnonzero(rivals.places == place).tolist()
        for finding in rivals.findings
        if finding.notes
    ]
    return Hit(
        product=int(layout.products[scores.slots[place]]),
        distance=distance,
        best_view=int(layout.views[scores.best_entry(place, layout)]),
        matches=scores.matches.get(place),
        notes=tuple(filter(None, notes)),
    )
