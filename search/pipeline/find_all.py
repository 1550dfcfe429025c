"""Answers for each of the objects in a query's photos."""

from dataclasses import replace
from typing import NamedTuple

from search.encoders.detector import MOST_OBJECTS
from search.errors import InputError
from search.fusion import Fusion
from search.imaging.crops import Box
from search.pipeline.answer import Answer
from search.pipeline.index import Index
from search.pipeline.query import Query

MARGIN = 0.03
# With more objects than this, each gets the quick answer.
MOST_LOOKED_AT_CLOSELY = 12


class FoundObject(NamedTuple):
    photo: int
    box: Box
    answer: Answer


def find_all(index: Index, query: Query, fusion: Fusion | None, k: int) -> list[FoundObject]:
    """The clearest `MOST_OBJECTS`, photo by photo, in reading order."""
    if index.stages.judge is None:
        raise InputError("Finding all products needs the default method")
    if (detector := index.stages.detector()) is None:
        raise InputError(
            "Finding all products needs the detector, which is not here. An index update "
            "downloads it, unless it is set to none."
        )
    found = [
        (float(score), photo, box)
        for photo, objects in enumerate(query.features(detector))
        for box, score in zip(objects.boxes, objects.scores, strict=True)
    ]
    places = [(photo, box) for _, photo, box in sorted(found, reverse=True)[:MOST_OBJECTS]]
    # A product that fills its photo leaves the detector nothing to set it off from.
    bare = [photo for photo in range(len(query)) if all(photo != number for number, _ in places)]
    query = replace(query, is_framed=True, is_quick=len(places) > MOST_LOOKED_AT_CLOSELY)
    objects = [
        FoundObject(
            photo, box, index.rank(query.only([photo]).within(0, box.grown(MARGIN)), fusion, k)
        )
        for photo in range(len(query))
        for box in in_reading_order([box for number, box in places if number == photo])
    ]
    for photo in bare if len(places) < MOST_OBJECTS else ():
        if (answer := index.rank(query.only([photo]), fusion, k)).verdict != "none":
            objects.append(FoundObject(photo, Box(), answer))
    return sorted(objects, key=lambda found: found.photo)


def in_reading_order(boxes: list[Box]) -> list[Box]:
    """Row by row. A row has the boxes that begin above the middle of its highest one."""
    waiting, ordered = sorted(boxes, key=lambda box: box.top), list[Box]()
    while waiting:
        middle = (waiting[0].top + waiting[0].bottom) / 2
        ordered += sorted(box for box in waiting if box.top <= middle)
        waiting = [box for box in waiting if box.top > middle]
    return ordered
