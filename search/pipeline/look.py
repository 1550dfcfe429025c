"""What the pictures say about one framing of a query."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from search.arrays import Array, positions_in
from search.fusion import as_cosines
from search.pipeline.answer import Hit
from search.pipeline.hits import twin_groups
from search.pipeline.method import Judgement
from search.pipeline.query import Query
from search.pipeline.rivals import Rivals

# A photo of a label alone has a cosine below this to every product.
CLEAR_COSINE = 0.3
# Look-alikes come within this of each other in cosine.
LOOK_ALIKE_GAP = 0.2


@dataclass(frozen=True, eq=False)
class Look:
    query: Query
    # The slots of the products that may be found.
    allowed: Array
    rivals: Rivals
    # None for a method that is not calibrated.
    judgement: Judgement | None

    def groups(self, k: int) -> list[list[Hit]]:
        """The best k products' hits, each with those of its twins."""
        probabilities = self.judgement.probabilities if self.judgement else None
        groups = twin_groups(self.rivals, self.allowed, probabilities, k)
        return list(islice(groups, k))

    @property
    def order(self) -> Array:
        """Every product that was scored, from best to worst."""
        places = np.argsort(self.rivals.final_distances(), kind="stable")
        return self.rivals.layout.products[self.rivals.first_stage.slots[places]]

    @cached_property
    def winners(self) -> list[int]:
        """The best product and all of its twins."""
        layout, first = self.rivals.layout, self.groups(1)[0][0]
        [entry] = layout.entries(np.array([first.best_view]))
        twins = layout.slot_of_view[layout.twins(entry)]
        return layout.products[self.allowed[positions_in(self.allowed, twins)]].tolist()

    @property
    def belief(self) -> float:
        """The probability that one of the winners is right."""
        return max(self.judgement.probabilities.values()) if self.judgement else 0

    @property
    def is_sure(self) -> bool:
        return self.judgement is not None and self.judgement.verdict == "match"

    @property
    def is_final(self) -> bool:
        return self.judgement is None or self.judgement.is_final

    @property
    def cosine(self) -> float:
        return float(as_cosines(self.rivals.first_stage.distances).max())

    @property
    def shows_a_product(self) -> bool:
        """Whether the photos clearly resemble something in the catalogue."""
        if self.judgement is None or self.judgement.verdict == "none":
            return False
        return self.cosine >= CLEAR_COSINE and sum(self.judgement.probabilities.values()) > 0.5

    def gap(self, product: int) -> float:
        """By how much this product's cosine is below the best. It is 0 if it has none yet."""
        if not len(slots := self.rivals.layout.slots(np.array([product]))):
            return 0
        scores = self.rivals.scorer.score(self.query, slots, self.rivals.fusion)
        return self.cosine - float(as_cosines(scores.distances)[0])
