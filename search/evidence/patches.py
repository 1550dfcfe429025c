"""Compares the rivals patch by patch, where one vector for a whole picture is too coarse."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from search.arrays import Array, unit
from search.encoders.encoder import TransformerEncoder, centre_weights
from search.features import PictureStore
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals
from search.records import Record
from search.whitening import principal_axes

WIDTH = 128
VIEWS_PER_RIVAL = 2
CACHED_PICTURES = 128
# What a patch's match counts for when none of its four neighbours agrees with it.
LONE_MATCH = 0.25
# Below this mean credit, as for two heaps of fruit, keypoints and print seldom confirm anything.
LINED_UP = 0.2


@dataclass(frozen=True, eq=False)
class PatchSpace(Record):
    """Whitens patch tokens, so that what all patches have in common does not count."""

    centre: Array
    axes: Array

    @classmethod
    def fit(cls, tokens: Array) -> PatchSpace:
        centre = tokens.mean(axis=0)
        variances, axes = principal_axes(tokens - centre, WIDTH)
        return cls(centre, (axes / np.sqrt(variances)).astype(np.float32))

    def __call__(self, tokens: Array) -> Array:
        return unit((tokens - self.centre) @ self.axes)


class Patches(Evidence):
    def __init__(
        self,
        encoder: TransformerEncoder,
        space: PatchSpace,
        is_studio: Sequence[Array],
        weight: float,
    ) -> None:
        """`is_studio` has an array for each segment's views."""
        self._encoder, self._space = encoder, space
        self._is_studio, self._weight = is_studio, weight
        # A cached method would make a cycle, which keeps a replaced index's files open.
        self._patches_of = lru_cache(CACHED_PICTURES)(partial(_read_patches, encoder, space))

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if len(rivals) < 2 or not self._weight:
            return None
        usable = self._usable_views(rivals)
        scores = [self._scores(query, photo, rivals, usable) for photo in range(len(query))]
        return Finding(self._weight * np.mean(scores, axis=0))

    def line_up(self, query: Query, rivals: Rivals) -> bool:
        """Whether a photo and the best rival's picture show one rigid thing from one side."""
        best = int(rivals.scores.argmax())
        photo = rivals.nearest_photo(best)
        picture = rivals.nearest_pictures(best, photo)[0]
        _, credits = self._matches(query, photo, rivals.store, picture)
        return bool(centre_weights(len(credits)) @ credits >= LINED_UP)

    def _usable_views(self, rivals: Rivals) -> list[Array]:
        """For each rival, a flag for each view. Studio pictures go first if every rival has one.

        A phone photo's patches also match the shelf behind, which would favour whoever has one.
        """
        entries, bounds = rivals.layout.select(rivals.slots)
        is_studio = np.split(rivals.layout.take(self._is_studio, entries), bounds[1:-1])
        return (
            is_studio
            if all(map(np.any, is_studio))
            else [np.ones_like(flags) for flags in is_studio]
        )

    def _scores(self, query: Query, photo: int, rivals: Rivals, usable: list[Array]) -> Array:
        """How well each rival explains one photo's patches."""
        matches_in = partial(self._matches, query, photo, rivals.store)
        per_rival = []
        for rival, is_usable in enumerate(usable):
            pictures = rivals.nearest_pictures(rival, photo, is_usable)[:VIEWS_PER_RIVAL]
            per_rival.append(np.max(list(map(matches_in, pictures)), axis=0))
        cosines, credits = np.stack(per_rival, axis=1)
        # A patch that no rival explains is background, and so is much of what lies near the edge.
        weights = centre_weights(cosines.shape[1]) * cosines.max(axis=0) ** 2
        return credits @ weights / max(weights.sum(), 1e-12)

    def _matches(self, query: Query, photo: int, store: PictureStore, picture: str) -> Array:
        tokens = query.features(self._encoder)[photo].tokens
        patches = query.once(photo, self._space, partial(self._space, tokens))
        compare = partial(best_matches, patches, self._patches_of(store, picture))
        return query.once(photo, (self._space, store, picture), compare)


def _read_patches(
    encoder: TransformerEncoder, space: PatchSpace, store: PictureStore, picture: str
) -> Array:
    [features] = store.features(encoder, [picture])
    return space(features.tokens)


def best_matches(photo: Array, view: Array) -> Array:
    """Two rows, with an item for each patch of the photo: a cosine and a credit.

    The cosine is to the view's most similar patch. The credit is that cosine, reduced unless the
    patch's neighbours match the neighbours of its match, as they do on one and the same object.
    """
    cosines, side = photo @ view.T, round(len(photo) ** 0.5)
    rows, columns = np.divmod(cosines.argmax(axis=1).reshape(side, side), side)
    agreeing = (
        _agreeing_above_and_below(rows, columns) + _agreeing_above_and_below(columns.T, rows.T).T
    )
    best = cosines.max(axis=1)
    return np.stack([best, best * (LONE_MATCH + (1 - LONE_MATCH) * agreeing.ravel() / 4)])


def _agreeing_above_and_below(rows: Array, columns: Array) -> Array:
    """For each patch, how many of those two neighbours agree. The arguments say where it matched.

    A step down in the photo should be a step down in the view, give or take one patch either way.
    """
    step, drift = np.diff(rows, axis=0), np.abs(np.diff(columns, axis=0))
    agrees = (np.abs(step - 1) <= 1) & (drift <= 1) & (step + drift > 0)
    counts = np.zeros(rows.shape)
    counts[:-1] += agrees
    counts[1:] += agrees
    return counts
