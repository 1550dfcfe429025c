"""Geometric verification, from the AVP paper: do keypoints of a photo and a rival's picture agree?

It hardly ever changes the order, so it adds nothing to the scores. It tells the verdict whether the
best rival is that very thing, and it gives the page something to draw.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from search.evidence.colours import COLOURS, agreement
from search.features import PictureStore
from search.local.features import LocalExtractor
from search.local.verification import Verifier, as_matches, for_matching
from search.pipeline.answer import TELLING_INLIERS, Matches
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals

SIFT = LocalExtractor(("sift",), min_side=320, max_side=512, max_keypoints=800)
VERIFIER = Verifier(ratio=0.9, tolerance=5, min_inliers=TELLING_INLIERS)
MOST_VERIFIED = 3


class Keypoints(Evidence):
    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        order = np.argsort(-rivals.scores, kind="stable")[:MOST_VERIFIED].tolist()
        photo = rivals.nearest_photo(order[0])
        found: list[Matches | None] = [None] * len(rivals)
        for rival in order:
            picture = rivals.nearest_pictures(rival, photo)[0]
            verify = partial(_verified, query.only([photo]), rivals.store, picture)
            if matches := query.once(photo, (VERIFIER, picture), verify):
                found[rival] = replace(matches, photo=photo)
        return Finding(np.zeros(len(rivals)), matches=found)


def _verified(query: Query, store: PictureStore, picture: str) -> Matches | None:
    """For a query of one photo. The points are in fractions of all of that photo."""
    [photo], [view] = query.features(SIFT), store.features(SIFT, [picture])
    fit = VERIFIER(*(for_matching(side.frames, side.descriptors) for side in (photo, view)))
    if fit is None:
        return None
    matches, part = as_matches(fit, 0, photo.size, view.frames, view.size), query.part(0)
    [photo_colours], [view_colours] = query.features(COLOURS), store.features(COLOURS, [picture])
    return replace(
        matches,
        photo_points=part.in_whole(matches.photo_points),
        outline=part.in_whole(matches.outline),
        photo_aspect=matches.photo_aspect * (part.bottom - part.top) / (part.right - part.left),
        colour_agreement=agreement(photo_colours, view_colours, matches),
    )
