"""Finds the object that a photo is about, where the whole photo leaves the search unsure."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from search.encoders.detector import Objects
from search.features import Extractor
from search.fusion import as_cosines
from search.imaging.crops import Box
from search.pipeline.answer import Region
from search.pipeline.look import CLEAR_COSINE, Look
from search.pipeline.query import Query

if TYPE_CHECKING:
    from search.pipeline.index import Index

MOST_CANDIDATES = 3
MOST_PHOTOS = 4
# Pictures leave room around their product, and so does a box that is compared with them.
MARGIN = 0.25
# A box that covers more than this is the whole photo over again.
NEARLY_WHOLE = 0.8
# A large box shows little that the photo did not. So unless a box gains this much in cosine for
# each share of the photo that it covers, it may confirm the photo's product but not replace it.
GAIN_PER_AREA = 0.25
# An object that is e times as prominent may resemble the catalogue this much less, in cosine. So
# a pack in the hand beats one on the shelf behind, and a small part still beats the pencil.
PROMINENCE_WEIGHT = 0.1
CENTRE_FALLOFF = 4
# What is left of the prominence of an object that runs out of the photo.
CUT_OFF = 0.3
EDGE = 0.01
# Other products are offered from this share of the subject's prominence, and this probability.
OFFERED_PROMINENCE, OFFERED_BELIEF = 0.3, 0.7


class Candidate(NamedTuple):
    box: Box
    prominence: float
    # To the product that it resembles most, and by how much that beats the whole photo's.
    cosine: float
    gain: float


@dataclass(frozen=True, eq=False)
class Scene:
    # At the subject, or at the whole photos if those resemble the catalogue more.
    look: Look
    regions: tuple[Region, ...] = ()
    # The likeliest subject's photo and box, even if the look is not at it.
    subject: Region | None = None

    @property
    def products(self) -> int:
        """How many different ones it shows."""
        return max(1, len({region.hit.product for region in self.regions if region.hit}))


def surveyed(index: "Index", detector: Extractor[Objects], look: Look, k: int) -> Scene:
    """The clearest photo goes first, and the others are looked into only if its box helps."""
    query = look.query
    nearest = look.rivals.first_stage.to_views.min(axis=1)
    clearest, *others = np.argsort(nearest, kind="stable")[:MOST_PHOTOS].tolist()
    candidates = _candidates(index, detector, look, clearest)
    if not candidates:
        return Scene(look)
    regions = _regions(index, look, clearest, candidates)
    as_it_was = Scene(look, tuple(regions), regions[0])
    has_several = any(region.hit for region in regions)
    if candidates[0].gain <= 0 and not has_several:
        return as_it_was

    regions[0] = regions[0]._replace(is_searched=True)
    for photo in others:
        best = _candidates(index, detector, look, photo)[:1]
        regions += [Region(photo, found.box, is_searched=True) for found in best if found.gain > 0]
    for region in regions:
        query = query.within(region.photo, region.box) if region.is_searched else query
    closer = index.look(query, look.rivals.fusion, k)
    is_clear = candidates[0].gain >= GAIN_PER_AREA * candidates[0].box.area
    if closer.winners != look.winners and not (is_clear or has_several):
        return as_it_was
    return Scene(closer, tuple(regions), regions[0])


def _candidates(
    index: "Index", detector: Extractor[Objects], look: Look, photo: int
) -> list[Candidate]:
    """The photo's objects, with the likeliest subject first."""
    query, fusion = look.query.only([photo]), look.rivals.fusion

    def cosine(framed: Query) -> float:
        slots = index.shortlist(framed, look.allowed, fusion, 1)
        return float(as_cosines(index.stages.scorer.score(framed, slots, fusion).distances).max())

    [objects], of_whole = query.features(detector), cosine(query)
    candidates = []
    for box, score in zip(objects.boxes[:MOST_CANDIDATES], objects.scores, strict=False):
        framed = box.grown(MARGIN) if box.area < NEARLY_WHOLE else Box()
        of_box = cosine(query.within(0, framed))
        candidates.append(Candidate(framed, _prominence(box, score), of_box, of_box - of_whole))
    candidates.sort(key=lambda found: -found.cosine - PROMINENCE_WEIGHT * np.log(found.prominence))
    return candidates


def _prominence(box: Box, score: float) -> float:
    """People photograph what they mean large, in the middle, and whole."""
    offset = np.reshape(box, (2, 2)).mean(axis=0) - 0.5
    is_cut_off = min(box) < EDGE or max(box) > 1 - EDGE
    centrality = np.exp(-CENTRE_FALLOFF * offset @ offset)
    return float(score * box.area * centrality * (CUT_OFF if is_cut_off else 1))


def _regions(index: "Index", look: Look, photo: int, candidates: list[Candidate]) -> list[Region]:
    """They have hits if several prominent objects are different products."""
    regions = [Region(photo, candidate.box, is_searched=False) for candidate in candidates]
    offered = [
        number
        for number, candidate in enumerate(candidates)
        if candidate.cosine >= CLEAR_COSINE
        and candidate.prominence >= OFFERED_PROMINENCE * candidates[0].prominence
    ]
    if len(offered) < 2 or offered[0] != 0:
        return regions
    alone, hits = replace(look.query.only([photo]), is_framed=True, is_quick=True), {}
    for number in offered:
        closer = index.look(alone.within(0, regions[number].box), look.rivals.fusion, 1)
        if closer.belief >= OFFERED_BELIEF:
            hits[number] = closer.groups(1)[0][0]
    if 0 not in hits or len({hit.product for hit in hits.values()}) < 2:
        return regions
    return [region._replace(hit=hits.get(number)) for number, region in enumerate(regions)]
