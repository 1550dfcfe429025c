"""Which views train, and which validate. No picture is on both sides."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from search.arrays import Array
from search.corpus import View
from search.errors import InputError
from search.holdout import HeldOut, hold_out, shuffled_products
from search.metrics import rank_scores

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
    products = shuffled_products(views, seed)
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
    held = [product for product in held if by_category or len(products[product]) > 1]
    if not held:
        raise InputError(
            "Too few products to train and validate on. Give products at least two categories, "
            "with three products in one of them, or have three products with several pictures."
        )
    classes = {
        product: number if by_category else position
        for number, members in enumerate(groups.values())
        for position, product in enumerate(members)
    }
    split = hold_out(views, seed, lambda own: len(own) if own[0].product in held else 0)
    return _split(split, classes, by_category)


def by_view(views: Sequence[View], seed: int) -> Split:
    """For fine-tuning: a fifth of each product's views, or of the products that have only one."""
    products = shuffled_products(views, seed)
    if len(products) < 3:
        raise InputError("Fine-tuning needs at least three products; import more")
    lone = [product for product, own in products.items() if len(own) == 1]
    held_whole = set(lone[: _a_fifth(lone)] if len(lone) > len(products) / 2 else [])

    def count(own: Sequence[View]) -> int:
        return _a_fifth(own) if len(own) > 1 or own[0].product in held_whole else 0

    most_each = max(1, MAX_QUERIES // len(products))
    split = hold_out(views, seed, lambda own: min(count(own), most_each), MAX_QUERIES)
    return _split(split, {product: number for number, product in enumerate(products)}, False)


def retrieval_scores(similarities: Array, asked: Array, held: Array) -> dict[str, float]:
    """Top-1 and the mean reciprocal rank of the right class, each scored by its nearest view."""
    best = np.full((max(asked.max(), held.max()) + 1, len(asked)), -np.inf)
    np.maximum.at(best, held, similarities.T)
    return rank_scores((best >= best[asked, np.arange(len(asked))]).sum(axis=0).clip(1))


def _a_fifth(items: Sized) -> int:
    return max(1, len(items) // 5)


def _split(split: HeldOut, classes: dict[int, int], by_category: bool) -> Split:
    training = [view for view in split.kept if view.product in classes]
    if len({classes[view.product] for view in training}) < 2:
        raise InputError("Fewer than two classes are left to train on; add different pictures")
    by_picture = attrgetter("picture")
    return Split(
        sorted(training, key=by_picture), sorted(split.held, key=by_picture), classes, by_category
    )
