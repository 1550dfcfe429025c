"""Whether a tuned encoder makes a whole method better, and not only the bare embedding."""

from dataclasses import replace

import numpy as np

from search.corpus import Corpus
from search.index import Method
from search.training.splits import Split

DEPTH = 10


def search_scores(method: Method, corpus: Corpus, split: Split) -> dict[str, float] | None:
    """Of the held-out views, in an index of the others. None if no product has both.

    Synthetic views cannot stand in here, since the tuned encoder has learned their style.
    """
    known = {view.product for view in split.training}
    if not (held := [view for view in split.held if view.product in known]):
        return None
    index, ranks = method.build(replace(corpus, views=split.training)), []
    corpus.progress.stage("Searching for held-out pictures", len(held))
    for view in held:
        encoded = index.encode_by(corpus.store.features, [view.picture])
        found = [hit.product for hit in index.rank(encoded, k=DEPTH).hits]
        ranks.append(found.index(view.product) + 1 if view.product in found else np.inf)
        corpus.progress.advance()
    reciprocals = 1 / np.array(ranks)
    return {"top1": float((reciprocals == 1).mean()), "reciprocal_rank": float(reciprocals.mean())}
