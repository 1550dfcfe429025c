"""Turns answers into outcomes, a query at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluation.queries import Label, Query, Relevance
from evaluation.runs import Attempt, Outcomes
from search import metrics
from search.arrays import Array
from search.pipeline.answer import Answer

LONGEST_LIST = 20
KEPT_RESULTS = 5


class AnswerKey:
    """Knows which products are right for a query."""

    def __init__(self, products: Array, labels: Mapping[int, Label], by: Relevance) -> None:
        """`products` has the ids of those that can be found, in their order."""
        self.products, self.labels, self._by = products, labels, by
        values = [getattr(labels[product], by) for product in products.tolist()]
        self._numbers = {value: number for number, value in enumerate(values)}
        self._number_of_slot = np.array([self._numbers[value] for value in values])
        self._numbers.pop("", None)  # Products without a category have nothing in common.

    def relevant(self, query: Query, answers: Sequence[Answer]) -> Array:
        slots = np.searchsorted(self.products, [answer.order for answer in answers])
        return self._number_of_slot[slots] == self._numbers.get(getattr(query, self._by), -1)


class Tally:
    def __init__(self, key: AnswerKey) -> None:
        self.key, self.outcomes = key, Outcomes()
        self.avep = np.zeros(min(LONGEST_LIST, len(key.products)))

    def add(self, query: Query, answer: Answer) -> None:
        self._add_mean(query, [answer])
        if answer.verdict:
            self.outcomes.verdict.append(answer.verdict)
            self.outcomes.confidence.append(answer.confidence or 0)

    def add_by_photo(self, query: Query, answers: Sequence[Answer]) -> None:
        self.outcomes.by_photo.append(self._add_mean(query, answers))

    def _add_mean(self, query: Query, answers: Sequence[Answer]) -> list[Attempt]:
        relevant, outcomes = self.key.relevant(query, answers), self.outcomes
        ranks, precisions = metrics.first_right_rank(relevant), metrics.average_precision(relevant)
        for column, k in ((outcomes.top1, 1), (outcomes.recall5, 5), (outcomes.recall10, 10)):
            column.append(float(metrics.recall_at(ranks, k).mean()))
        attempts = [
            Attempt(photo, int(ranks[photo]), float(precisions[photo]), self._returned(answer))
            for photo, answer in enumerate(answers)
        ]
        outcomes.average_precision.append(float(precisions.mean()))
        outcomes.rank.append(attempts[0].rank)
        outcomes.returned.append(attempts[0].returned)
        outcomes.score.append(answers[0].score)
        self.avep += metrics.avep_at(relevant, LONGEST_LIST).mean(axis=0)
        return attempts

    def _returned(self, answer: Answer) -> list[str]:
        best = answer.order[:KEPT_RESULTS].tolist()
        return [self.key.labels[product].product for product in best]

    @property
    def top1(self) -> float | None:
        return float(self.outcomes.scored("top1").mean()) if any(self.outcomes.rank) else None
