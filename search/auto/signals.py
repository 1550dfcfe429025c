"""The few numbers that say whether the best rival is the product in the photos.

A cosine alone says how good a photo is. It cannot tell a poor photo of a product from a good one of
its absent sibling. So each signal sets the best rival against the products next to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from search.arrays import Array, unit
from search.encoders.encoder import TransformerEncoder
from search.fusion import as_cosines
from search.pipeline.query import Query
from search.pipeline.rivals import Rivals, distinct_places
from search.pipeline.vectors import VectorScorer
from search.records import Record

NEIGHBOURS = 20
NEIGHBOURS_FOR_DRIFT = 4
# Values below these are all alike, which keeps logarithms and ratios finite.
SMALL_LEAD = 0.02
SMALL_COSINE = 0.05
SMALL_MISFIT = 0.02
# The colours of one and the same thing correlate by at least this, in nine photos out of ten.
SAME_COLOURS = 0.55


class Signals(NamedTuple):
    # The logarithm of the best rival's lead over the next product.
    lead: float
    # The logarithm of how far the photos are from resembling the neighbours as the best rival does.
    misfit: float
    # How much more than the best rival they resemble its neighbours, in the encoder's own space.
    drift: float
    # The squared coverage of the best rival's picture by keypoints, less that of another rival's,
    # and less what its colours lack of agreeing.
    coverage: float
    # How much the print in the photos and on the best rival's picture disagrees.
    conflict: float
    # 1 if the search has picked a box for being the most like the catalogue, which flatters it.
    boxed: float
    # The cosine between the best rival and the next product. A high one excuses a small lead.
    likeness: float


@dataclass(frozen=True, eq=False)
class Strangers(Record):
    """Made-up things, which stand in as neighbours where a catalogue or a filter has too few."""

    vectors: Array
    embeddings: Array


class Reading(NamedTuple):
    signals: Signals
    # The best products' places, and by how much each one's score is behind the first's.
    places: list[int]
    gaps: Array
    # The best product's, before any evidence.
    cosine: float


@dataclass(frozen=True)
class SignalReader:
    encoder: TransformerEncoder
    scorer: VectorScorer
    # Those of each segment's views.
    embeddings: Sequence[Array]
    strangers: Strangers

    def read(self, query: Query, rivals: Rivals) -> Reading:
        first_stage, scores = rivals.first_stage, as_cosines(rivals.final_distances())
        places = list(islice(distinct_places(first_stage, rivals.layout), NEIGHBOURS + 1))
        places.sort(key=lambda place: -scores[place])
        slots, gaps = first_stage.slots[places], scores[places[0]] - scores[places]

        views = self.scorer.views_of(slots)
        vectors = unit(np.add.reduceat(views.vectors, views.bounds[:-1]))
        embeddings = self.scorer.layout.means(self.embeddings, slots[: NEIGHBOURS_FOR_DRIFT + 1])
        cosines = as_cosines(first_stage.distances[places])
        if (lacking := len(self.strangers.vectors) + 1 - len(places)) > 0:
            vectors = np.vstack([vectors, self.strangers.vectors[:lacking]])
            embeddings = np.vstack([embeddings, self.strangers.embeddings])[
                : NEIGHBOURS_FOR_DRIFT + 1
            ]
            to_strangers = self.scorer.embed(query) @ vectors[len(places) :].T
            cosines = np.append(cosines, to_strangers.mean(axis=0))

        photos = unit(np.sum([photo.embedding for photo in query.features(self.encoder)], axis=0))
        lead = gaps[1] if len(places) > 1 else max(cosines[0] - cosines[1:].max(), 0)
        # In a large catalogue, what a neighbourhood has in common lifts all of its cosines. So the
        # residuals are set against the part of the best cosine that the neighbours do not share.
        unshared = max(cosines[0], SMALL_COSINE) * max(
            1 - (vectors[1:] @ vectors[0]).mean(), SMALL_COSINE
        )
        misfit = np.sqrt(np.mean(residuals(cosines, vectors) ** 2)) / unshared
        signals = Signals(
            lead=float(np.log(lead + SMALL_LEAD)),
            misfit=float(np.log(max(misfit, SMALL_MISFIT))),
            drift=float(residuals(embeddings @ photos, embeddings).mean()),
            coverage=_coverage_lead(rivals),
            conflict=rivals.conflict(int(rivals.scores.argmax())),
            boxed=float(query.is_boxed),
            likeness=float(vectors[0] @ vectors[1]),
        )
        return Reading(signals, places, gaps, float(cosines[0]))


def residuals(cosines: Array, products: Array) -> Array:
    """For each product after the first, the part of the query's cosine that the first leaves open.

    If the query q shows the first product w, then q = (q·w) w + noise. Noise has little in common
    with any product p, so q·p is close to (q·w)(w·p). An absent sibling of w differs from it in
    the ways that products differ, and that leaves a remainder.
    """
    return cosines[1:] - cosines[0] * (products[1:] @ products[0])


def _coverage_lead(rivals: Rivals) -> float:
    """Siblings share a logo or a border, and only the same thing matches all over."""
    found = [rivals.matches(rival) for rival in np.argsort(-rivals.scores, kind="stable").tolist()]
    best, *others = (matches.coverage**2 if matches else 0 for matches in found)
    clash = max(0, SAME_COLOURS - found[0].colour_agreement) if found[0] else 0
    return best - max(others, default=0) - clash
