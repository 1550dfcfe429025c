"""Searches whose right answer is known, because their photos come from the catalogue itself."""

from dataclasses import dataclass, replace

import numpy as np

from search.auto.fitting.sample import Sample
from search.auto.fitting.synthesis import Synthetic
from search.corpus import View
from search.features import PictureStore
from search.holdout import MOST_PHOTOS, hold_out
from search.parallel import batched
from search.pipeline.answer import Answer
from search.pipeline.index import Index
from search.pipeline.query import Query

MAX_REAL_TRIALS = 160


@dataclass(frozen=True)
class Trial:
    product: int
    query: Query
    is_real: bool
    # Its photos are like a user's: retakes or synthetic ones, and not another side of the product.
    is_like_a_query: bool
    from_studio: bool = False


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    is_right: bool
    present: Answer
    # With its product left out, for each number of photos.
    absent: list[Answer]


def plan_trials(
    sample: Sample, synthetic: Synthetic, store: PictureStore
) -> tuple[list[Trial], list[View]]:
    """The trials, and the views that are left when theirs are held out."""
    has_retakes = np.isin(sample.products, sample.products[sample.is_retake])
    # A product with retakes is tried with those, and any other with whatever it has.
    rows = np.flatnonzero(sample.is_unseen & (sample.is_retake | ~has_retakes))
    split = hold_out([sample.views[row] for row in rows], seed=0, most_queries=MAX_REAL_TRIALS)
    with_retakes = {sample.views[row].product for row in np.flatnonzero(has_retakes)}
    trials = [
        Trial(
            views[0].product,
            Query(tuple(view.picture for view in views), store),
            True,
            views[0].product in with_retakes,
        )
        for views in split.queries
    ]
    # Real phone photos are the better evidence, so synthetic ones stand in only where none exist.
    photographed = {trial.product for trial in trials if trial.is_like_a_query}
    for pictures, source in zip(
        batched(synthetic.pictures, MOST_PHOTOS), synthetic.sources[::MOST_PHOTOS], strict=True
    ):
        if (product := sample.views[source].product) not in photographed:
            trials.append(
                Trial(
                    product,
                    Query(tuple(pictures), synthetic.store),
                    False,
                    True,
                    bool(sample.is_studio[source]),
                )
            )
    held = {view.id for view in split.held}
    return trials, [view for view in sample.views if view.id not in held]


def run_trial(trial: Trial, whole: Index, reduced: Index) -> Outcome:
    """`reduced` is the index less the held-out views."""
    layout = whole.layout
    entries, _ = layout.select(layout.slots(np.array([trial.product])))
    # Twins share a picture. Neither is a wrong answer for the other, nor an absent product.
    sharing = np.concatenate([layout.sharing_picture(entry) for entry in entries])
    twins = layout.products[layout.slot_of_view[sharing]]
    present = (reduced if trial.is_real else whole).rank(trial.query, k=1)
    without = replace(trial.query, among=np.setdiff1d(layout.products, twins))
    absent = [whole.rank(without.only(range(min(count, len(without)))), k=1) for count in (1, 2, 3)]
    return Outcome(trial, present.hits[0].product in twins, present, absent)
