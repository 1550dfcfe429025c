"""The first stage of `auto`: distances in its space, on a level field for all products."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from search.arrays import Array
from search.auto.records import AutoModel, AutoViews
from search.auto.space import query_vectors
from search.encoders.encoder import TransformerEncoder
from search.fusion import Fusion, as_cosines, fuse_late
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.scorer import Scores
from search.pipeline.vectors import VectorScorer

# A phone photo's cosine is lowered as if it had this many times the noise.
HANDICAP = 5.0


class AutoScorer(VectorScorer):
    """Any two phone photos have much in common, so a product that has some would attract the
    queries for its look-alikes. Where only some products have them, their cosines are lowered.
    """

    def __init__(
        self,
        encoder: TransformerEncoder,
        model: AutoModel,
        contents: Sequence[AutoViews],
        layout: Layout,
        shortlist_size: int,
        renormalise: bool,
    ) -> None:
        vectors = [content.vectors for content in contents]
        embed = partial(query_vectors, encoder, model.space)
        sketches = [content.sketches for content in contents]
        super().__init__(layout, vectors, embed, shortlist_size, renormalise, sketches)
        self._encoder, self._model, self._contents = encoder, model, contents

    def score(self, query: Query, slots: Array, fusion: Fusion) -> Scores:
        scores, factors = super().score(query, slots, fusion), self._noise_factors
        if factors is None or all(photo.is_studio for photo in query.features(self._encoder)):
            return scores
        factors = factors[self.layout.select(slots)[0]]
        to_views = _with_noise(scores.to_views, factors)
        if fusion.is_early:
            distances = _with_noise(
                scores.distances, np.maximum.reduceat(factors, scores.bounds[:-1])
            )
        else:
            [distances] = fuse_late(to_views, np.array([0, len(query)]), scores.bounds, fusion)
        return replace(scores, distances=distances, to_views=to_views)

    def shortened(self, vectors: Array) -> Array:
        return self._model.shortened(vectors)

    @cached_property
    def _noise_factors(self) -> Array | None:
        """For each entry. They are centred, so that a usual product's cosines stay as they are."""
        layout = self.layout
        is_studio = layout.column([content.is_studio for content in self._contents])
        if not is_mixed(is_studio, layout.bounds):
            return None
        sizes = np.diff(layout.bounds)
        # A product's only picture may well be a scan.
        is_photo = ~is_studio & np.repeat(sizes > 1, sizes)
        return HANDICAP ** (is_photo - np.logical_or.reduceat(is_photo, layout.bounds[:-1]).mean())


def is_mixed(is_studio: Array, bounds: Array) -> bool:
    """Whether this is a catalogue of studio pictures, some of whose products also have photos."""
    has_studio = np.logical_or.reduceat(is_studio, bounds[:-1])
    has_photos = np.logical_or.reduceat(~is_studio, bounds[:-1])
    return bool(has_studio.mean() >= 0.5 and has_photos.any() and not has_photos.all())


def _with_noise(distances: Array, factors: Array) -> Array:
    """What these distances would be if the variance of their noise were multiplied by the factors.

    Noise of relative variance n gives the cosine c = 1 / sqrt(1 + n), so n = 1 / c² - 1.
    """
    cosines = np.clip(as_cosines(distances), -1, 1)
    return np.sqrt(2 - 2 * cosines / np.sqrt(cosines**2 + factors * (1 - cosines**2)))
