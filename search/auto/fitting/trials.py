"""Searches whose right answer is known, because their photos come from the catalogue itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from search.auto.fitting.sample import Sample
from search.auto.fitting.synthesis import Synthetic
from search.corpus import View
from search.features import PictureStore
from search.holdout import MOST_PHOTOS, hold_out, shuffled_products
from search.parallel import batched
from search.pipeline.query import Query

MOST_HELD_OUT = 100
MOST_ABSENT = 64


@dataclass(frozen=True)
class Trial:
    product: int
    query: Query
    is_real: bool


@dataclass(frozen=True)
class Trials:
    # These are searched for among the views that are `kept`, and show how often a search is right.
    present: list[Trial]
    kept: list[View]
    # These are searched for with their product left out, and show how absent products look.
    absent: list[Trial]
    plain: list[Trial]


def plan_trials(sample: Sample, synthetic: Synthetic, store: PictureStore) -> Trials:
    def views_where(is_chosen: np.ndarray) -> list[View]:
        return [sample.views[row] for row in np.flatnonzero(is_chosen & sample.is_unseen)]

    def real(views: list[View]) -> Trial:
        return Trial(views[0].product, Query(tuple(view.picture for view in views), store), True)

    # Real phone photos are the better evidence, so synthetic ones stand in only where none exist.
    retakes = shuffled_products(views_where(sample.is_retake), seed=0)
    sources = [sample.views[row].product for row in synthetic.sources[::MOST_PHOTOS]]
    made = [
        Trial(product, Query(tuple(pictures), synthetic.store), False)
        for product, pictures in zip(sources, batched(synthetic.pictures, MOST_PHOTOS), strict=True)
        if product not in retakes
    ]

    has_retakes = np.isin(sample.products, sample.products[sample.is_retake])
    split = hold_out(views_where(sample.is_retake | ~has_retakes), 0, most_queries=MOST_HELD_OUT)
    held = {view.id for view in split.held}
    # Each product gives one query before any gives a second.
    rounds = zip_longest(*(batched(views, MOST_PHOTOS) for views in retakes.values()))
    photographed = _distinct(real(list(views)) for views in filter(None, chain(*rounds)))
    studio = shuffled_products(views_where(sample.is_studio), seed=0)
    return Trials(
        present=_distinct(map(real, split.queries)) + made,
        kept=[view for view in sample.views if view.id not in held],
        absent=photographed[:MOST_ABSENT] + made,
        plain=_distinct(real(views[:1]) for views in studio.values())[:MOST_ABSENT],
    )


def _distinct(trials: Iterable[Trial]) -> list[Trial]:
    """Variants that share some of their pictures would all ask with the same ones."""
    return list({trial.query.pictures: trial for trial in trials}.values())
