"""Finds the object that a photo is about, where the whole photo leaves the search unsure."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from search.encoders.detector import Objects
from search.features import Extractor
from search.pipeline.answer import Region
from search.pipeline.candidates import Candidate, candidates
from search.pipeline.look import CLEAR_COSINE, Look

if TYPE_CHECKING:
    from search.pipeline.index import Index

MOST_PHOTOS = 4
MOST_OFFERED = 8
# A large box shows little that the photo did not. So unless a box gains this much in cosine for
# each share of the photo that it covers, it may confirm the photo's product but not replace it.
GAIN_PER_AREA = 0.25
# Other products are offered from this share of the subject's prominence, and this probability.
OFFERED_PROMINENCE, OFFERED_BELIEF = 0.2, 0.7


@dataclass(frozen=True, eq=False)
class Scene:
    # At the subject, or at the whole photos if those resemble the catalogue more.
    look: Look
    # The likeliest subject comes first, even if the look is not at it.
    regions: tuple[Region, ...] = ()

    @property
    def products(self) -> int:
        """How many different ones it shows."""
        return max(1, len({region.hit.product for region in self.regions if region.hit}))


def surveyed(index: Index, detector: Extractor[Objects], look: Look, k: int) -> Scene:
    """The clearest photo goes first, and the others are looked into only if its box helps."""
    nearest = look.rivals.first_stage.to_views.min(axis=1)
    clearest, *others = np.argsort(nearest, kind="stable")[:MOST_PHOTOS].tolist()
    if not (found := candidates(index, detector, look, clearest)):
        return Scene(look)
    subject, regions = found[0], _regions(index, detector, look, clearest, found)
    as_it_was, has_several = Scene(look, tuple(regions)), regions[0].hit is not None
    if subject.gain <= 0 and not has_several:
        return as_it_was

    # Among several products, a frame would take in the neighbours.
    query = look.query.within(clearest, subject.box if has_several else subject.frame)
    regions[0] = regions[0]._replace(is_searched=True)
    for photo in others:
        for best in candidates(index, detector, look, photo)[:1]:
            if best.gain > 0:
                query = query.within(photo, best.frame)
                regions.append(Region(photo, best.box, is_searched=True))
    closer = index.look(query, look.rivals.fusion, k)
    if closer.winners == look.winners:
        is_better = closer.belief >= look.belief
    else:
        is_better = subject.gain >= GAIN_PER_AREA * subject.frame.area
    return Scene(closer, tuple(regions)) if is_better or has_several else as_it_was


def _regions(
    index: Index, detector: Extractor[Objects], look: Look, photo: int, found: list[Candidate]
) -> list[Region]:
    """They have hits if the subject and another prominent object are different products."""
    regions = [Region(photo, candidate.box, is_searched=False) for candidate in found]
    offered = [
        number
        for number, candidate in enumerate(found)
        if candidate.cosine >= CLEAR_COSINE
        and candidate.prominence >= OFFERED_PROMINENCE * found[0].prominence
    ]
    if len(offered) < 2:
        return regions
    alone, hits = replace(look.query.only([photo]), is_framed=True, is_quick=True), {}
    for number in offered:
        closer = index.look(alone.within(0, found[number].box), look.rivals.fusion, 1)
        if closer.belief >= OFFERED_BELIEF:
            hits[number] = closer.groups(1)[0][0]
    if 0 not in hits or len({hit.product for hit in hits.values()}) < 2:
        return regions
    [objects] = alone.features(detector)
    regions += [Region(photo, box, False) for box in objects.boxes[len(found) : MOST_OFFERED]]
    return [region._replace(hit=hits.get(number)) for number, region in enumerate(regions)]
