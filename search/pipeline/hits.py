"""From distances to hits, with twins side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from search.arrays import Array, is_among
from search.pipeline.answer import Hit
from search.pipeline.rivals import Rivals

MOST_TWINS = 100


def twin_groups(
    rivals: Rivals, allowed: Array, probabilities: Mapping[int, float] | None, k: int
) -> Iterator[list[Hit]]:
    """From best to worst, each product's hit and those of its twins among the `allowed` slots."""
    layout, scores, distances = rivals.layout, rivals.first_stage, rivals.final_distances()
    placed: set[int] = set()
    for place in np.argsort(distances, kind="stable").tolist():
        if (slot := int(scores.slots[place])) in placed:
            continue
        entry = scores.best_entry(place, layout)
        entries = {slot: entry}
        if len(twins := layout.twins(entry)) > 1:
            twins = twins[is_among(layout.slot_of_view[twins], allowed)][: max(k, MOST_TWINS)]
            for twin in twins.tolist():
                if (twin_slot := int(layout.slot_of_view[twin])) not in placed:
                    entries.setdefault(twin_slot, twin)
        placed.update(entries)

        hit = _hit(rivals, place, float(distances[place]))
        if probabilities is not None:  # Nothing in the photos speaks for one twin over another.
            hit = replace(hit, probability=probabilities.get(place, 0) / len(entries))
        if len(entries) > 1:
            hit = replace(hit, twin_group=layout.picture(entry))
        yield [
            replace(hit, product=int(layout.products[slot]), best_view=int(layout.views[entry]))
            for slot, entry in entries.items()
        ]


def _hit(rivals: Rivals, place: int, distance: float) -> Hit:
    """What the stages found at this place. The caller fills in the product and its view."""
    matches, notes = rivals.first_stage.matches.get(place), list[str]()
    for rival in np.flatnonzero(rivals.places == place).tolist():
        matches = matches or rivals.matches(rival)
        notes += [finding.notes[rival] for finding in rivals.findings if finding.notes]
    return Hit(0, distance, None, matches=matches, notes=tuple(filter(None, notes)))
