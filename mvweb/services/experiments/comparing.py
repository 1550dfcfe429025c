"""Sets two stored runs against each other, on the queries that both could answer."""

from typing import NamedTuple

import numpy as np

from evaluation.statistics import Difference, paired_difference
from mvweb.models import StoredRun
from mvweb.services.experiments.dashboard import run_of
from search.errors import InputError


class Gap(NamedTuple):
    left: float
    right: float
    difference: Difference


class Comparison(NamedTuple):
    # By the metric's title.
    gaps: dict[str, Gap]
    shared_queries: int
    # Those that have a right answer in only one of the two.
    left_out: int
    has_catalog_changed: bool
    # The number and name of each query on which they disagree, and its ranks in either.
    changed: list[tuple[int, str, list[int], list[int]]]


def compare(left: StoredRun, right: StoredRun) -> Comparison:
    ours, theirs = run_of(left).outcomes, run_of(right).outcomes
    asked = [[query[1:4] for query in one.evaluation.queries] for one in (left, right)]
    both = ours.answerable & theirs.answerable if asked[0] == asked[1] else np.zeros(0, bool)
    if not both.any() or left.evaluation.relevance != right.evaluation.relevance:
        raise InputError("A paired test needs two runs with the same queries and relevance.")

    def gap(metric: str) -> Gap:
        first, second = (np.array(getattr(one, metric))[both] for one in (ours, theirs))
        return Gap(first.mean(), second.mean(), paired_difference(first, second))

    return Comparison(
        gaps={"Top-1": gap("top1"), "mAP": gap("average_precision")},
        shared_queries=int(both.sum()),
        left_out=int((ours.answerable ^ theirs.answerable).sum()),
        has_catalog_changed=left.evaluation.fingerprint != right.evaluation.fingerprint,
        changed=[
            (at, left.evaluation.queries[at][0], ours.ranks(at), theirs.ranks(at))
            for at in np.flatnonzero(both).tolist()
            if ours.top1[at] != theirs.top1[at]
        ],
    )
