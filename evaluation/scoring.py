"""Turns rankings into outcomes, a chunk of queries at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluation import metrics
from evaluation.queries import Label, Query, Relevance
from evaluation.runs import Outcomes
from search.arrays import Array, bounds_of
from search.index import Orders
from search.layout import Layout

LONGEST_LIST, KEPT_RESULTS = 20, 5


class Judge:
    def __init__(self, layout: Layout, labels: Mapping[int, Label], by: Relevance) -> None:
        own = [labels[product] for product in layout.products.tolist()]
        self.keys = np.array([label.product for label in own], object)
        self._by, self._codes = by, {getattr(label, by): at for at, label in enumerate(own)}
        self._of_slot = np.array([self._codes[getattr(label, by)] for label in own])
        self._codes.pop("", None)  # Products without a category have nothing in common.

    def relevant(self, queries: Sequence[Query], orders: Orders, repeats: Array | int = 1) -> Array:
        wanted = [self._codes.get(getattr(query, self._by), -1) for query in queries]
        return self._of_slot[orders.slots] == np.repeat(wanted, repeats)[:, None]


class Tally:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.outcomes = judge, Outcomes()
        self.avep = np.zeros(min(LONGEST_LIST, len(judge.keys)))

    def add(self, queries: Sequence[Query], orders: Orders, per_photo: bool = False) -> None:
        """`orders` has a row per query, or with `per_photo` a row per photo."""
        sizes = np.array([len(query.pictures) if per_photo else 1 for query in queries])
        relevant, firsts = self.judge.relevant(queries, orders, sizes), bounds_of(sizes)[:-1]

        def means(values: Array) -> Array:
            return (np.add.reduceat(values, firsts).T / sizes).T

        kept = self.outcomes
        for column, k in ((kept.top1, 1), (kept.recall5, 5), (kept.recall10, 10)):
            column.extend(means(metrics.recall_at(relevant, k)).tolist())
        kept.average_precision.extend(means(metrics.average_precision(relevant)).tolist())
        kept.rank.extend(metrics.first_right_rank(relevant[firsts]).tolist())
        kept.returned.extend(self.judge.keys[orders.slots[firsts, :KEPT_RESULTS]].tolist())
        kept.score.extend(orders.scores[firsts].tolist())
        if orders.verdicts and not per_photo:
            kept.verdict.extend(orders.verdicts)
        self.avep += means(metrics.avep_at(relevant, LONGEST_LIST)).sum(axis=0)
