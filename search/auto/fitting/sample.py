"""The bounded sample of a catalogue's views that `auto` is fitted on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from search.arrays import Array
from search.auto.fitting.looks import looks_of
from search.auto.space import joined
from search.corpus import Corpus, View
from search.encoders.encoder import TransformerEncoder

MAX_VIEWS = 4000
MAX_VIEWS_PER_PRODUCT = 64
# A large catalogue's few phone photos are likely among its confirmed and its latest views.
SHARE_FOR_LATEST = 1 / 8


@dataclass(frozen=True, eq=False)
class Sample:
    """Each array has a row for each view, and a product's views follow each other."""

    views: list[View]
    # The features, as `space.joined` gives them.
    rows: Array
    # The products are numbered from 0 in here.
    products: Array
    looks: Array
    is_studio: Array
    # Phone photos whose look another view repeats. Only these score as a user's photos will.
    is_retake: Array
    # Views that the encoder was not trained on, which alone may serve as queries.
    is_unseen: Array


def draw_sample(corpus: Corpus, encoder: TransformerEncoder, random: np.random.Generator) -> Sample:
    by_product = defaultdict(list)
    # Digests are random, and unlike ids they are the same in every installation.
    for view in sorted(corpus.views, key=lambda view: view.picture):
        by_product[view.product].append(view)
    groups = [views[:MAX_VIEWS_PER_PRODUCT] for views in by_product.values()]
    groups = _bounded([groups[position] for position in random.permutation(len(groups))])
    views = [view for group in groups for view in group]
    features = list(corpus.store.features(encoder, [view.picture for view in views]))

    rows = joined(features).astype(np.float32)
    products = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    is_studio = np.array([picture.is_studio for picture in features])
    looks = looks_of(rows, products, is_studio)
    is_retake = ~is_studio & (np.bincount(looks) > 1)[looks]
    trained_on = encoder.checkpoint.trained_on
    is_unseen = np.array([view.picture not in trained_on for view in views])
    return Sample(views, rows, products, looks, is_studio, is_retake, is_unseen | ~is_unseen.any())


def _bounded(groups: list[list[View]]) -> list[list[View]]:
    """As many products as fit: those with the latest views, and then the first of the others."""
    sizes = np.array([len(group) for group in groups])

    def first_that_fill(order: list[int], room: float) -> list[int]:
        return order[: np.searchsorted(np.cumsum(sizes[order]), int(room)) + 1]

    recency = [max((view.is_confirmed, view.id) for view in group) for group in groups]
    latest_first = sorted(range(len(groups)), key=recency.__getitem__, reverse=True)
    latest = first_that_fill(latest_first, SHARE_FOR_LATEST * MAX_VIEWS)
    chosen = first_that_fill(list(dict.fromkeys([*latest, *range(len(groups))])), MAX_VIEWS)
    return [groups[position] for position in sorted(chosen)]
