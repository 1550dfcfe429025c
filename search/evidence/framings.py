"""A box frames an object in one way, and each picture in its own. A rival gets its best pairing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from search.arrays import Array
from search.evidence.close_up import MIDDLE
from search.evidence.trimming import TrimmedPictures
from search.features import PictureStore
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals


@dataclass(frozen=True)
class Framings(Evidence):
    # The evidence that each pairing is weighed by, as the first one has been.
    earlier: Sequence[Evidence]
    # The vectors of a query's photos, in the first stage's space.
    embed: Callable[[Query], Array]
    # A close-up of the box is one more framing if the best rival leads by less than this.
    lead: float

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if not (query.is_boxed or query.is_framed) or len(rivals) < 2:
            return None
        best = np.maximum(rivals.scores, self._with_trimmed_pictures(query, rivals))
        if query.is_boxed:
            best = np.maximum(best, self._scores(query.whole(), rivals))
            second, first = np.sort(best)[-2:]
            if first - second < self.lead:
                photo = rivals.clearest_photo
                close_up = query.within(photo, query.part(photo).part(MIDDLE))
                best = np.maximum(best, self._scores(close_up, rivals))
        return Finding(best - rivals.scores)

    def _scores(self, framed: Query, rivals: Rivals) -> Array:
        rescored = rivals.scored_by(framed).weighed(framed, self.earlier)
        return np.maximum(rescored.scores, self._with_trimmed_pictures(framed, rescored))

    def _with_trimmed_pictures(self, query: Query, rivals: Rivals) -> Array:
        trimmed, photo = TrimmedPictures(rivals.store), rivals.clearest_photo
        nearest = tuple(rivals.nearest_pictures(rival, photo)[0] for rival in range(len(rivals)))

        def cosines(store: PictureStore) -> Array:
            return (self.embed(query) @ self.embed(Query(nearest, store)).T).mean(axis=0)

        weighed = replace(rivals, store=trimmed, findings=()).weighed(query, self.earlier)
        return weighed.scores + cosines(trimmed) - cosines(rivals.store)
