"""Evaluates the search for all products, as it is served."""

from collections.abc import Mapping, Sequence
from typing import Any

from evaluation.objects import ObjectTally
from mvweb.models import Catalog
from mvweb.services.query import searching
from mvweb.services.query.question import Question
from search.corpus import Progress
from search.sources.queries import BoxedPhoto


def evaluate(
    catalog: Catalog, photos: Sequence[BoxedPhoto], settings: Mapping[str, Any], progress: Progress
) -> ObjectTally:
    """An object counts as named unless its verdict is `none`."""
    tally, keys = ObjectTally(), set(catalog.products.values_list("key", flat=True))
    progress.stage("Finding all products", len(photos))
    for photo in photos:
        items = searching.search_all(
            Question(catalog, [photo.file.read()], top=1, settings=settings)
        ).items
        named = [
            (found.results[0].product.key, box)
            for _, box, found in items
            if found.answer.verdict != "none" and found.results
        ]
        tally.add(named, [(key, box) for key, box in photo.objects if key in keys])
        progress.advance()
    return tally
