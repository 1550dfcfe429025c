"""A photo's few clearest objects, in the order of how likely each is to be what the user means."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from search.encoders.detector import Objects
from search.features import Extractor
from search.fusion import as_cosines
from search.imaging.crops import Box
from search.pipeline.look import Look

if TYPE_CHECKING:
    from search.pipeline.index import Index

MOST_CANDIDATES = 3
# The detector's boxes are tight.
SHOWN_MARGIN = 0.04
# Pictures leave room around their product, and so does a frame.
MARGIN = 0.25
# Unless the backdrop is plain, more room than this share of the photo would mostly add clutter.
MOST_ROOM = 0.07
# A picture may show only the middle of a long thing, such as a resistor without its leads.
CORE_SHARE = 0.35
# That is tried for the likeliest object, if its cosine is below this.
GOOD_COSINE = 0.55
# An object that is e times as prominent may resemble the catalogue this much less, in cosine. So
# a pack in the hand beats one on the shelf behind, and a small part still beats the pencil.
PROMINENCE_WEIGHT = 0.1
CENTRE_FALLOFF = 4
# What is left of the prominence of an object that runs out of the photo.
CUT_OFF = 0.3


class Candidate(NamedTuple):
    box: Box
    # The part of the photo that is compared with the catalogue.
    frame: Box
    prominence: float
    # To the product that it resembles most, and by how much that beats the whole photo's.
    cosine: float
    gain: float


def candidates(
    index: Index, detector: Extractor[Objects], look: Look, photo: int
) -> list[Candidate]:
    query, fusion = look.query.only([photo]), look.rivals.fusion

    def cosine(frame: Box) -> float:
        framed = query.within(0, frame)
        slots = index.shortlist(framed, look.allowed, fusion, 1)
        return float(as_cosines(index.stages.scorer.score(framed, slots, fusion).distances).max())

    def candidate(box: Box, frame: Box, prominence: float) -> Candidate:
        of_frame = cosine(frame)
        return Candidate(box.grown(SHOWN_MARGIN), frame, prominence, of_frame, of_frame - of_whole)

    [objects], of_whole = query.features(detector), cosine(Box())
    found = [
        candidate(box, _frame(box, objects), _prominence(box, objects.scores[number]))
        for number, box in enumerate(objects.boxes[:MOST_CANDIDATES])
    ]
    found.sort(key=lambda one: -one.cosine - PROMINENCE_WEIGHT * np.log(one.prominence))
    if found and found[0].cosine < GOOD_COSINE:
        core = candidate(found[0].box, _core(found[0].box), found[0].prominence)
        found[0] = max(found[0], core, key=lambda one: one.cosine)
    return found


def _frame(box: Box, objects: Objects) -> Box:
    if objects.is_on_plain_backdrop:
        return box.grown(MARGIN)
    corners = np.reshape(box, (2, 2))
    room = np.minimum(MARGIN * np.ptp(corners, axis=0), MOST_ROOM)
    return Box.around(np.append(corners[0] - room, corners[1] + room))


def _core(box: Box) -> Box:
    corners = np.reshape(box, (2, 2))
    middle, reach = corners.mean(axis=0), CORE_SHARE * np.ptp(corners, axis=0).max() / 2
    return Box.around(np.append(middle - reach, middle + reach))


def _prominence(box: Box, score: float) -> float:
    """People photograph what they mean large, in the middle, and whole."""
    offset = np.reshape(box, (2, 2)).mean(axis=0) - 0.5
    centrality = np.exp(-CENTRE_FALLOFF * offset @ offset)
    return float(score * max(box.area, 1e-6) * centrality * (CUT_OFF if box.is_cut_off else 1))
