"""The few products that come close to the best one, and the evidence that puts them in order."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from search.arrays import Array
from search.features import PictureStore
from search.fusion import Fusion, as_cosines
from search.identifiers.register import Identity, Register
from search.pipeline.answer import Matches
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.scorer import Scorer, Scores

MOST_RIVALS = 5
# Beyond this gap in cosine to the best product, evidence next to never changes the winner.
REACH = 0.12


@dataclass(frozen=True, eq=False)
class Finding:
    """What one kind of evidence makes of the rivals. Each field has an item for each rival."""

    # What is added to its score, on the scale of a cosine.
    gains: Array
    # A few words for the page, or none.
    notes: Sequence[str] = ()
    # Keypoints for the page to draw, or none.
    matches: Sequence[Matches | None] = ()
    # How much the print in the photos and on its pictures disagrees, for the verdict.
    conflicts: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Rivals:
    """They are numbered from 0, in the order of the first stage. Twins are one rival."""

    scorer: Scorer
    fusion: Fusion
    # It has the catalogue's pictures and their features.
    store: PictureStore
    register: Register
    first_stage: Scores
    # Each rival's place in `first_stage`.
    places: Array
    findings: tuple[Finding, ...] = ()

    @classmethod
    def nearest(
        cls, scorer: Scorer, fusion: Fusion, store: PictureStore, register: Register, scores: Scores
    ) -> Rivals:
        distinct = list(islice(distinct_places(scores, scorer.layout), MOST_RIVALS))
        cosines = as_cosines(scores.distances[distinct])
        places = np.array(distinct)[cosines[0] - cosines < REACH]
        return cls(scorer, fusion, store, register, scores, places)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def layout(self) -> Layout:
        return self.scorer.layout

    @property
    def slots(self) -> Array:
        return self.first_stage.slots[self.places]

    @property
    def scores(self) -> Array:
        """Each rival's cosine from the first stage, plus what the evidence so far has added."""
        cosines = as_cosines(self.first_stage.distances[self.places])
        return cosines + sum(finding.gains for finding in self.findings)

    @property
    def lead(self) -> float:
        """The best score less the second. Without a second rival, it is at least `REACH`."""
        scores = np.sort(self.scores)
        return float(scores[-1] - scores[-2]) if len(self) > 1 else REACH

    def matches(self, rival: int) -> Matches | None:
        found = (finding.matches[rival] for finding in self.findings if finding.matches)
        return next(filter(None, found), None)

    def title(self, rival: int) -> str:
        product = int(self.layout.products[self.slots[rival]])
        identity = self.register.identities.get(product, Identity())
        return identity.name or identity.key

    def conflict(self, rival: int) -> float:
        return sum(finding.conflicts[rival] for finding in self.findings if finding.conflicts)

    @property
    def clearest_photo(self) -> int:
        """The one that comes nearest to any of the rivals' views."""
        to_views = np.hstack([self.to_views(rival) for rival in range(len(self))])
        return int(to_views.min(axis=1).argmin())

    def nearest_photo(self, rival: int) -> int:
        """The one that comes nearest to any of this rival's views."""
        return int(self.to_views(rival).min(axis=1).argmin())

    def to_views(self, rival: int) -> Array:
        """The distances from each photo (rows) to each of the rival's views (columns)."""
        return self.first_stage.to_views_of(self.places[rival])

    def nearest_pictures(self, rival: int, photo: int, is_usable: Array | None = None) -> list[str]:
        """The digests of the rival's pictures, or of the usable ones, the nearest first."""
        views = np.argsort(self.to_views(rival)[photo], kind="stable")
        views = views if is_usable is None else views[is_usable[views]]
        first_entry = self.layout.bounds[self.slots[rival]]
        return [self.layout.picture(first_entry + view) for view in views]

    def scored_by(self, query: Query) -> Rivals:
        """The same rivals, as the first stage sees them for another query."""
        scores = self.scorer.score(query, self.slots, self.fusion)
        return replace(self, first_stage=scores, places=np.arange(len(self)), findings=())

    def weighed(self, query: Query, kinds: Iterable[Evidence]) -> Rivals:
        """These rivals with the findings of each kind of evidence, in turn."""
        rivals = self
        for evidence in kinds:
            try:
                finding = evidence.weigh(query, rivals)
            except FileNotFoundError:  # A picture has been deleted since the index was updated.
                continue
            if finding is not None:
                rivals = replace(rivals, findings=(*rivals.findings, finding))
        return rivals

    def final_distances(self) -> Array:
        """The distance at every place, with the rivals in the order of their scores.

        For unit vectors, distance² = 2 - 2 cosine, so the rivals' squares differ by twice their
        scores. They are set as high as they can be without any rival moving back, which keeps
        them all ahead of the other products.
        """
        if not self.findings:
            return self.first_stage.distances
        squares, doubled = self.first_stage.distances.astype(float) ** 2, 2 * self.scores
        squares[self.places] = (squares[self.places] + doubled).min() - doubled
        return np.sqrt(squares - min(0, squares.min()))


def distinct_places(scores: Scores, layout: Layout) -> Iterator[int]:
    """The places from best to worst, less those whose product is a twin of an earlier one."""
    taken: set[int] = set()
    for place in np.argsort(scores.distances, kind="stable").tolist():
        if int(scores.slots[place]) not in taken:
            taken.update(
                layout.slot_of_view[layout.twins(scores.best_entry(place, layout))].tolist()
            )
            yield place


class Evidence(ABC):
    """One way to compare a query with its rivals more closely."""

    @abstractmethod
    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        """None if it has nothing to add, such as when the rivals are already well apart."""
