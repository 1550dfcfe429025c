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
# A box is faint with less than this share of its photo's best score.
FAINT_SHARE = 0.5
# With more objects than this, their print is not read.
MOST_READ = 12


class _Place(NamedTuple):
    score: float
    photo: int
    box: Box
    is_faint: bool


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
    places = [
        _Place(float(score), photo, box, score < FAINT_SHARE * objects.scores[0])
        for photo, objects in enumerate(query.features(detector))
        for box, score in zip(objects.boxes, objects.scores, strict=True)
    ]
    # A product that fills its photo leaves the detector nothing to set it off from.
    bare = set(range(len(query))) - {place.photo for place in places}
    places += [_Place(0, photo, Box(), is_faint=True) for photo in bare]
    places = sorted(places, reverse=True)[:MOST_OBJECTS]

    found: list[dict[Box, Answer]] = [{} for _ in query.pictures]
    for _, photo, box, is_faint in places:
        alone = replace(query.only([photo]), is_framed=True).within(0, box.grown(MARGIN))
        answer = index.rank(replace(alone, is_quick=True), fusion, k)
        # Reading takes as long as three more objects, so it waits for a label that could decide.
        has_label = answer.doubt == "twins" or (index.register.has_labels and not is_faint)
        if answer.is_provisional and has_label and len(places) <= MOST_READ:
            answer = index.rank(alone, fusion, k)
        is_background = is_faint and box.is_cut_off and answer.verdict == "none"
        if not is_background:
            found[photo][box] = answer
    return [
        FoundObject(photo, box, answers[box])
        for photo, answers in enumerate(found)
        for box in in_reading_order(list(answers))
    ]


def in_reading_order(boxes: list[Box]) -> list[Box]:
    """Row by row. A row has the boxes that begin above the middle of its highest one."""
    waiting, ordered = sorted(boxes, key=lambda box: box.top), list[Box]()
    while waiting:
        middle = (waiting[0].top + waiting[0].bottom) / 2
        ordered += sorted(box for box in waiting if box.top <= middle)
        waiting = [box for box in waiting if box.top > middle]
    return ordered
