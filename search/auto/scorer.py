"""The first stage of `auto`: distances in its space, on a level field for all products."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from search.arrays import Array, unit
from search.auto.records import AutoModel, AutoViews
from search.auto.space import joined
from search.encoders.encoder import TransformerEncoder
from search.fusion import Fusion, as_cosines
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.scorer import Scores
from search.pipeline.vectors import VectorScorer


class AutoScorer(VectorScorer):
    """Against a phone photo, a product with phone photos scores higher than one without.

    The model's `handicap` says how many times noisier the cosines of the latter are, and this
    corrects both kinds towards the catalogue's average.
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
        super().__init__(layout, vectors, self._embed, shortlist_size, renormalise)
        self._encoder, self._model, self._contents = encoder, model, contents

    def score(self, query: Query, slots: Array, fusion: Fusion) -> Scores:
        scores, handicap = super().score(query, slots, fusion), self._model.handicap
        if handicap == 1 or all(photo.is_studio for photo in query.features(self._encoder)):
            return scores
        noise_factors = handicap ** (self._lacks_photos.mean() - self._lacks_photos[slots])
        cosines = with_noise(np.clip(as_cosines(scores.distances), -1, 1), noise_factors)
        return replace(scores, distances=np.sqrt(2 - 2 * cosines))

    def for_store(self, vectors: Array) -> Array:
        return unit(vectors @ self._model.store_axes)

    def _embed(self, query: Query) -> Array:
        space, rows = self._model.space, joined(query.features(self._encoder))
        return np.stack([query.once(n, space, partial(space, row)) for n, row in enumerate(rows)])

    @cached_property
    def _lacks_photos(self) -> Array:
        """For each slot, whether all its views are studio pictures."""
        parts = [content.is_studio for content in self._contents]
        is_studio = self.layout.take(parts, np.arange(len(self.layout.views)))
        return np.logical_and.reduceat(is_studio, self.layout.bounds[:-1])


Number = TypeVar("Number", float, Array)


def with_noise(cosine: Number, factor: Number) -> Number:
    """What a cosine would be if the variance of its noise were multiplied by `factor`.

    Noise of relative variance n gives the cosine 1 / sqrt(1 + n), so n = 1 / cosine² - 1.
    """
    return cosine / (cosine**2 + factor * (1 - cosine**2)) ** 0.5
