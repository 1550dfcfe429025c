"""Whether a tuned encoder makes a whole method better, and not only the bare embedding."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from search.corpus import Corpus
from search.holdout import HeldOut
from search.metrics import first_right_rank, rank_scores
from search.pipeline.method import AnyMethod
from search.pipeline.query import Query


def search_scores(method: AnyMethod, corpus: Corpus, split: HeldOut) -> dict[str, float] | None:
    """Of the held-out views, in an index of the others. None if no product has both.

    Synthetic views cannot stand in here, since the tuned encoder has learned their style.
    """
    known = {view.product for view in split.kept}
    if not (held := [view for view in split.held if view.product in known]):
        return None
    index, ranks = method.build(replace(corpus, views=split.kept)), []
    corpus.progress.stage("Searching for held-out pictures", len(held))
    for view in held:
        answer = index.rank(Query((view.picture,), corpus.store, is_quick=True))
        ranks.append(first_right_rank(answer.order[None] == view.product)[0])
        corpus.progress.advance()
    return rank_scores(np.array(ranks))


def beats(ours: Mapping[str, float], theirs: Mapping[str, float]) -> bool:
    """To win is to be no lower in top-1, and higher in reciprocal rank."""
    return ours["top1"] >= theirs["top1"] and ours["reciprocal_rank"] > theirs["reciprocal_rank"]
