"""The first stage of ranking, which each method does in its own way: a distance to each product."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from search.arrays import Array
from search.fusion import Fusion
from search.pipeline.answer import Matches
from search.pipeline.layout import Layout
from search.pipeline.query import Query


@dataclass(frozen=True, eq=False)
class Scores:
    """How near a query is to some products. A product's *place* is its position in `slots`."""

    slots: Array
    distances: Array
    # From each photo (rows) to each of those products' views (columns).
    to_views: Array
    # The columns of the product at a place are `bounds[place]:bounds[place + 1]`.
    bounds: Array
    # By place, for the products that keypoints confirm.
    matches: Mapping[int, Matches] = field(default_factory=dict)

    def to_views_of(self, place: int) -> Array:
        return self.to_views[:, self.bounds[place] : self.bounds[place + 1]]

    def best_entry(self, place: int, layout: Layout) -> int:
        """The layout's entry of that product's view which is nearest to any of the photos."""
        return int(layout.bounds[self.slots[place]] + self.to_views_of(place).min(axis=0).argmin())


class Scorer(ABC):
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @abstractmethod
    def score(self, query: Query, slots: Array, fusion: Fusion) -> Scores: ...
