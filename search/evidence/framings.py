"""A box frames an object in one way, and each picture in its own. A rival gets its best pairing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from search.arrays import Array
from search.evidence.close_up import MIDDLE
from search.evidence.trimming import TrimmedPictures
from search.features import PictureStore
from search.imaging.crops import Box
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals

# A picture may show only the middle of what the box holds, such as a resistor without its leads.
ZOOMS = (MIDDLE, Box(0.35, 0.35, 0.65, 0.65))
# Each zoom costs a pass through the encoder, so they wait until the lead is below this.
ZOOM_LEAD = 0.05


@dataclass(frozen=True)
class Framings(Evidence):
    # The evidence that each pairing is weighed by, as the first one has been.
    earlier: Sequence[Evidence]
    # The vectors of a query's photos, in the first stage's space.
    embed: Callable[[Query], Array]

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if not (query.is_boxed or query.is_framed) or query.is_quick or len(rivals) < 2:
            return None
        best = np.maximum(rivals.scores, self._with_trimmed_pictures(query, rivals))
        if query.is_boxed:
            best = np.maximum(best, self._scores(query.whole(), rivals))
            second, first = np.sort(best)[-2:]
            photo = rivals.clearest_photo
            for zoom in ZOOMS if first - second < ZOOM_LEAD else ():
                zoomed = query.within(photo, query.part(photo).part(zoom))
                best = np.maximum(best, self._scores(zoomed, rivals))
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
