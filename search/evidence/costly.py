"""Evidence that is worth its time only where the cheaper kinds leave doubt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals


@dataclass(frozen=True)
class Costly(Evidence):
    """All of its kinds are weighed or none, so that a later one can still overrule the first."""

    kinds: Sequence[Evidence]
    is_needed: Callable[[Query, Rivals], bool]

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if not self.is_needed(query, rivals):
            return None
        weighed = rivals.weighed(query, self.kinds)
        return Finding(
            weighed.scores - rivals.scores,
            matches=[weighed.matches(rival) for rival in range(len(rivals))],
            conflicts=[weighed.conflict(rival) for rival in range(len(rivals))],
        )
