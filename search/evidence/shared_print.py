"""Compares the print in the photos with the rivals' names, and with the print on their pictures.

Texts are compared as sets of three-letter pieces, so a misread letter costs only a few of those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from search.encoders.print_reader import Line, Print
from search.evidence.trimming import TrimmedPictures
from search.features import Extractor
from search.identifiers.phrases import squeezed
from search.imaging.crops import Box
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals

PIECE = 3
# This many pieces can be found on one rival alone by chance.
BY_CHANCE = 2
VIEWS_PER_RIVAL = 2
# Print whose absence on the other side means something: all of its characters are this likely.
CLEAR = 0.8
# A picture's line that is not so clear counts as any line of the photos with this share in common.
NEARLY_SPELT = 0.8
# Print outside this is often a neighbour's.
CENTRAL = Box(0.15, 0.1, 0.85, 0.9)


@dataclass(frozen=True)
class SharedPrint(Evidence):
    reader: Extractor[Print]
    weight: float

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if query.is_quick:
            return None
        lines = [line for photo in query.features(self.reader) for line in photo.lines]
        if not (seen := _pieces(lines)):
            return None
        central = [line for line in lines if CENTRAL.contains(line.x, line.y)]
        clearly_seen = _pieces(central, CLEAR)

        found, conflicts = [], []
        for rival in range(len(rivals)):
            nearest = rivals.nearest_pictures(rival, rivals.clearest_photo)[:VIEWS_PER_RIVAL]
            views = list(TrimmedPictures(rivals.store).features(self.reader, nearest))
            on_pictures = [line for view in views for line in view.lines]
            own = _pieces(on_pictures) | _pieces_of_words(rivals.title(rival))
            found.append(seen & own | _pieces(_misread(lines, on_pictures)))
            # Another side has print that the picture lacks, and a blurred photo lacks print that
            # the picture has. Only both at once speak for another product.
            extra, missing = clearly_seen - own, _pieces(views[0].lines, CLEAR) - seen
            conflicts.append(float(np.log1p(min(len(extra), len(missing)))))
        # What all of the rivals have speaks for none of them.
        shared = set.intersection(*found)
        gains = np.log1p([max(0, len(pieces - shared) - BY_CHANCE) for pieces in found])
        return Finding(self.weight * gains, conflicts=conflicts)


def _misread(in_photos: Sequence[Line], on_pictures: Sequence[Line]) -> list[Line]:
    """The photos' lines that a rival's pictures seem to have too, although less legibly.

    Without them, a word that two siblings share would speak for the one with the sharper picture.
    """
    unclear = [squeezed(line.text) for line in on_pictures if min(line.chances) < CLEAR]
    return [
        line
        for line in in_photos
        if get_close_matches(squeezed(line.text), unclear, 1, NEARLY_SPELT)
    ]


def _pieces(lines: Iterable[Line], certainty: float = 0) -> set[str]:
    texts = (line.text for line in lines if min(line.chances) >= certainty)
    return {piece for text in texts for piece in _pieces_of(text)}


def _pieces_of_words(text: str) -> set[str]:
    return {piece for word in text.replace("-", " ").split() for piece in _pieces_of(word)}


def _pieces_of(text: str) -> list[str]:
    letters = squeezed(text)
    return [letters[start : start + PIECE] for start in range(len(letters) - PIECE + 1)]
