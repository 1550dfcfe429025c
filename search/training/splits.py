"""Which views train, and which validate. No picture is on both sides."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from search.arrays import Array
from search.corpus import View
from search.errors import InputError

MAX_QUERIES = 300
HELD_SHARE = 0.1


class Split(NamedTuple):
    training: list[View]
    held: list[View]
    # Product id -> class number.
    classes: dict[int, int]
    by_category: bool = False

    @property
    def fingerprint(self) -> str:
        """A renamed product leaves it as it is."""
        sides = [[(view.id, view.picture) for view in side] for side in (self.training, self.held)]
        return hashlib.sha256(repr((sides, self.classes)).encode()).hexdigest()[:16]


def by_object(views: Sequence[View], categories: Mapping[int, str], seed: int) -> Split:
    """For VGG: whole products are held out. Classes are categories, else products."""
    products = _shuffled(views, seed)
    by_category = len({categories[one] for one in products} - {""}) >= 2
    groups = defaultdict(list)
    for product in products:
        groups[categories[product] if by_category else "all"].append(product)
    groups.pop("", None)
    held = [
        product
        for own in groups.values()
        if len(own) >= 3
        for product in own[: max(1, round(len(own) * HELD_SHARE))]
    ]
    held = [one for one in held if by_category or len(products[one]) > 1]
    if not held:
        raise InputError(
            "Too few products to train and validate on. Give products at least two categories, "
            "with three products in one of them, or have three products with several pictures."
        )
    classes = {
        product: number if by_category else at
        for number, own in enumerate(groups.values())
        for at, product in enumerate(own)
    }
    queries = [view for product in held for view in products[product]]
    return _without_leaks(views, queries, classes, by_category)


def by_view(views: Sequence[View], seed: int) -> Split:
    """For fine-tuning: a fifth of each product's views, or of the products that have only one."""
    products = _shuffled(views, seed)
    if len(products) < 3:
        raise InputError("Fine-tuning needs at least three products; import more")
    several = [own for own in products.values() if len(own) > 1]
    held = [view for own in several for view in own[: max(1, len(own) // 5)]]
    if len(several) < len(products) / 2:
        lone = [own[0] for own in products.values() if len(own) == 1]
        held += lone[: max(1, len(lone) // 5)]
    held.sort(key=lambda view: view.picture)
    classes = {product: number for number, product in enumerate(products)}
    return _without_leaks(views, held[:MAX_QUERIES], classes, False)


def retrieval_scores(similarities: Array, asked: Array, held: Array) -> dict[str, float]:
    """Top-1 and the mean reciprocal rank of the right class, each scored by its nearest view."""
    best = np.full((max(asked.max(), held.max()) + 1, len(asked)), -np.inf)
    np.maximum.at(best, held, similarities.T)
    ranks = (best >= best[asked, np.arange(len(asked))]).sum(axis=0).clip(1)
    return {"top1": float((ranks == 1).mean()), "reciprocal_rank": float((1 / ranks).mean())}


def _shuffled(views: Sequence[View], seed: int) -> dict[int, list[View]]:
    ordered, products = sorted(views, key=lambda view: view.picture), defaultdict(list)
    for at in np.random.default_rng(seed).permutation(len(ordered)):
        products[ordered[at].product].append(ordered[at])
    return dict(products)


def _without_leaks(
    views: Sequence[View], held: list[View], classes: dict[int, int], by_category: bool
) -> Split:
    pictures = {view.picture for view in held}
    training = [view for view in views if view.picture not in pictures and view.product in classes]
    if len({classes[view.product] for view in training}) < 2:
        raise InputError("Fewer than two classes are left to train on; add different pictures")
    return Split(sorted(training, key=lambda view: view.picture), held, classes, by_category)
