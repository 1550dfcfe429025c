"""What a search gives back."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from search.arrays import Array
from search.fusion import Fusion
from search.imaging.crops import Box

# Unrelated pictures can agree on fewer points than this by chance.
TELLING_INLIERS = 10

Verdict = Literal["match", "uncertain", "none"]
# Why an answer is no match. `docs/search.md` says what each one means.
Doubt = Literal["look_alikes", "twins", "codes", "unclear", "filter", "several", "words"]


@dataclass(frozen=True, eq=False)
class Matches:
    """Keypoints that one of the query's photos shares with a hit's best view.

    Points are rows of x and y, as fractions of the upright picture's width and height.
    """

    photo: int
    photo_points: Array
    view_points: Array
    # The four corners of what the view shows, as they lie in the photo. They may lie outside it.
    outline: Array
    # Width over height.
    photo_aspect: float
    view_aspect: float
    # Over how much of the view's detail the points are spread, from 0 to 1.
    coverage: float
    # The correlation of the two pictures' colours in that area, if they have been compared.
    colour_agreement: float = 1

    @property
    def inliers(self) -> int:
        return len(self.photo_points)

    @property
    def is_telling(self) -> bool:
        return self.inliers >= TELLING_INLIERS


@dataclass(frozen=True)
class Hit:
    product: int
    # Smaller is nearer. It can be compared within one answer only.
    distance: float
    # The id of the view that matched best. None if no view was compared.
    best_view: int | None
    # That it is the product in the photos. None for a method that is not calibrated.
    probability: float | None = None
    matches: Matches | None = None
    # What kinds of evidence have to say about it, for the page to show.
    notes: tuple[str, ...] = ()
    # The barcode or QR code in a photo that names it.
    code: str | None = None
    # The print in a photo that names it.
    printed: str | None = None
    # The picture that it shares with the hits beside it.
    twin_group: str | None = None


class Region(NamedTuple):
    """An object that a closer look has found in one of the photos."""

    photo: int
    box: Box
    # The answer is about this one.
    is_searched: bool
    # What it probably is, if the photo shows several products.
    hit: Hit | None = None


@dataclass(frozen=True, eq=False)
class Answer:
    # The best products. Twins follow each other, and count as one of the number that was asked for.
    hits: list[Hit]
    # Every product that was scored, from best to worst, beginning with those of the hits.
    order: Array
    fusion: Fusion
    # None for a method that is not calibrated.
    verdict: Verdict | None = None
    doubt: Doubt | None = None
    # A good match that the query's `among` left out.
    hidden: Hit | None = None
    regions: tuple[Region, ...] = ()
    # The lines of print that were read, the largest first.
    read: tuple[str, ...] = ()
    # The query was a quick one, and a full one would look closer.
    is_provisional: bool = False

    @property
    def is_boxed(self) -> bool:
        return any(region.is_searched for region in self.regions)

    @property
    def confidence(self) -> float | None:
        """The probability that the first hit is right."""
        if self.verdict is None:
            return None
        return self.hits[0].probability if self.hits else 0

    @property
    def score(self) -> float:
        """How strongly the first hit is believed. Only the order of these means anything."""
        return -self.hits[0].distance if self.confidence is None else self.confidence
