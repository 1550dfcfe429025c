"""The steps from a query to its answer. Each costs more than the last, and may be the last."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from search.fusion import Fusion, as_cosines
from search.pipeline import claims, marks
from search.pipeline.answer import Answer, Doubt, Hit, Verdict
from search.pipeline.claims import Claim
from search.pipeline.look import Look
from search.pipeline.marks import Mark, Printed
from search.pipeline.query import Query
from search.pipeline.rivals import distinct_places
from search.pipeline.scene import Scene, surveyed

if TYPE_CHECKING:
    from search.pipeline.index import Index

# A sure search still reads the label if another product comes this near in cosine.
READING_GAP = 0.3
# The share of its probability that a product keeps if the photos show a sibling's number.
DESPITE_SIBLING = 0.1
# From this probability on, boxes add too little to a query of several photos for their time.
LIKELY = 0.9


@dataclass
class _Reading:
    """The marks and the print that have been found so far."""

    marks: list[Mark]
    printed: list[Printed] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def add_print(self, index: Index, query: Query) -> None:
        if reader := index.stages.print_reader:
            found = list(marks.printed(query, reader))
            self.printed += found
            self.marks += marks.numbered(query, index.register, found)
            lines = (line for photo in query.features(reader) for line in photo.lines)
            self.lines[:0] = [line.text.strip() for line in lines if line.is_worth_showing]


def answer(index: Index, query: Query, fusion: Fusion, k: int) -> Answer:
    reading = _Reading(marks.scanned(query, index.register) if index.register.has_codes else [])
    if not len(index.allowed(query)):
        return _without_pictures(index, reading.marks, fusion, k)
    look = index.look(query, fusion, k)
    scene = Scene(look)
    if look.judgement is None:
        is_settled = True
    elif reading.marks:
        is_settled = claims.is_undisputed(reading.marks, look)
    else:
        is_settled = _needs_no_label(index, look)
    if not (is_settled or query.is_quick):
        if not reading.marks:
            # With codes in the catalogue, dark ones have been looked for, so light ones are next.
            # Without any, nothing has been scanned yet, and the photo may still show a label.
            is_inverted = index.register.has_codes
            reading.marks += marks.scanned(query, index.register, is_inverted)
        if not reading.marks:
            reading.add_print(index, query)
        if _needs_objects(look, reading.marks) and (detector := index.stages.detector()):
            scene = surveyed(index, detector, look, k)
        # Small print is legible only in the box.
        if scene.look is not look and not _needs_no_label(index, scene.look):
            reading.add_print(index, scene.look.query)
    found = _concluded(index, scene, reading, k)
    return replace(found, is_provisional=query.is_quick and not is_settled)


def _needs_no_label(index: Index, look: Look) -> bool:
    """Whether the pictures settle it, on a product that no part number sets off from another."""
    if not look.is_final or len(look.winners) > 1:
        return False
    if not index.register.is_labelled(look.winners[0]):
        return True
    scores = look.rivals.first_stage
    cosines = as_cosines(scores.distances[list(islice(distinct_places(scores, index.layout), 2))])
    return len(cosines) < 2 or cosines[0] - cosines[1] > READING_GAP


def _needs_objects(look: Look, found: list[Mark]) -> bool:
    if look.query.is_framed:
        return False
    if found:
        return not claims.is_undisputed(found, look)
    return not look.is_final and (len(look.query) == 1 or look.belief < LIKELY)


def _concluded(index: Index, scene: Scene, reading: _Reading, k: int) -> Answer:
    look, register = scene.look, index.register
    claim = claims.claimed(reading.marks, scene) or claims.among_twins(
        look, register, reading.printed
    )
    groups = look.groups(k + len(reading.marks))
    if claim:
        groups = claim.applied(groups, look.judgement is not None)
    hits = [hit for group in groups[:k] for hit in group]
    shown, order = np.array([hit.product for hit in hits], np.int64), look.order
    found = Answer(
        hits,
        np.append(shown, order[~np.isin(order, shown)]),
        look.rivals.fusion,
        regions=scene.regions,
        read=tuple(dict.fromkeys(reading.lines)),
    )
    if look.judgement is None:
        return found
    if claim and (claim.verdict == "match" or scene.products == 1):
        return replace(found, verdict=claim.verdict, doubt=claim.doubt)
    if scene.products > 1:
        return _doubted(found, 1 / scene.products, "several")
    if look.judgement.verdict == "none":
        return replace(found, verdict="none")
    if claims.names_a_sibling(look, register, reading.printed):
        return _doubted(found, DESPITE_SIBLING, "look_alikes")
    if hits[0].twin_group:
        return _doubted(found, 1, "twins")
    return replace(found, verdict=look.judgement.verdict, doubt=look.judgement.doubt)


def _doubted(found: Answer, share: float, doubt: Doubt) -> Answer:
    hits = [replace(hit, probability=share * (hit.probability or 0)) for hit in found.hits]
    return replace(found, hits=hits, verdict="uncertain", doubt=doubt)


def _without_pictures(index: Index, found: list[Mark], fusion: Fusion, k: int) -> Answer:
    """The filter has left no indexed product, but a code may name one that is not indexed yet."""
    is_calibrated, named = index.stages.judge is not None, {mark.product for mark in found}
    groups = Claim(found, 1, "match").applied([], is_calibrated) if found else []
    hits: list[Hit] = [hit for [hit] in groups[:k]]
    order = np.array([hit.product for hit in hits], np.int64)
    outcomes: list[tuple[Verdict, Doubt | None]] = [
        ("none", "filter"),
        ("match", None),
        ("uncertain", "codes"),
    ]
    verdict, doubt = outcomes[min(len(named), 2)] if is_calibrated else (None, None)
    return Answer(hits, order, fusion, verdict, doubt)
