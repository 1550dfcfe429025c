"""A second look at the middle of a photo, where small print has more pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from search.imaging.crops import Box
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals

MIDDLE = Box(0.175, 0.175, 0.825, 0.825)


@dataclass(frozen=True)
class CloseUp(Evidence):
    """It costs another pass through the encoder, so it waits until the lead is small."""

    # The evidence that the close-up is weighed by, as the photos have been.
    earlier: Sequence[Evidence]
    # It is taken if the best rival leads by less than this.
    lead: float

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        # A box that the search has picked gets its close-ups from `Framings`.
        if len(rivals) < 2 or rivals.lead >= self.lead or query.is_boxed:
            return None
        clearest = query.only([rivals.clearest_photo])
        close_up = clearest.within(0, clearest.part(0).part(MIDDLE))
        closer = rivals.scored_by(close_up).weighed(close_up, self.earlier)
        # It counts as one more photo in the mean of all.
        return Finding((closer.scores - rivals.scores) / (len(query) + 1))
