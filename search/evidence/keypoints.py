"""Geometric verification, from the AVP paper: do keypoints of a photo and a rival's picture agree?

It hardly ever changes the order, so it adds nothing to the scores. It tells the verdict whether the
best rival is that very thing, and it gives the page something to draw.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from search.features import PictureStore
from search.local.features import LocalExtractor, LocalFeatures
from search.local.verification import Verifier, as_matches, for_matching
from search.pipeline.answer import TELLING_INLIERS, Matches
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals

SIFT = LocalExtractor(("sift",), min_side=320, max_side=512, max_keypoints=800)
VERIFIER = Verifier(ratio=0.9, tolerance=5, min_inliers=TELLING_INLIERS)
MOST_VERIFIED = 3


@dataclass(frozen=True)
class Keypoints(Evidence):
    # Whether the cheaper evidence has left room for doubt.
    is_needed: Callable[[Query, Rivals], bool]

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if not self.is_needed(query, rivals):
            return None
        order = np.argsort(-rivals.scores, kind="stable")[:MOST_VERIFIED].tolist()
        photo = int(rivals.to_views(order[0]).min(axis=1).argmin())
        [features] = query.only([photo]).features(SIFT)
        found: list[Matches | None] = [None] * len(rivals)
        for rival in order:
            picture = rivals.nearest_pictures(rival, photo)[0]
            verify = partial(_verified, features, rivals.store, picture)
            if matches := query.once(photo, (VERIFIER, picture), verify):
                found[rival] = replace(matches, photo=photo)
        return Finding(np.zeros(len(rivals)), matches=found)


def _verified(photo: LocalFeatures, store: PictureStore, picture: str) -> Matches | None:
    [view] = store.features(SIFT, [picture])
    fit = VERIFIER(*(for_matching(side.frames, side.descriptors) for side in (photo, view)))
    return as_matches(fit, 0, photo.size, view.frames, view.size) if fit else None
