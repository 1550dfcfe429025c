"""How well products' pictures and names fit what some words mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from search.arrays import Array
from search.identifiers.register import Identity, Register
from search.pipeline.layout import Layout

if TYPE_CHECKING:
    from search.encoders.text import TextEncoder

# SigLIP learned from captions, and takes a caption better than a bare name.
CAPTION = "a product photo of {}"
# Cosines between texts spread about five times as far as those between a text and pictures.
NAME_WEIGHT = 0.2
SAMPLE = 256


class Fits(NamedTuple):
    """Each array has a row for each of the products that were asked about."""

    scores: Array
    # The cosine of its best view, and that view's id.
    cosines: Array
    views: Array


@dataclass(eq=False)
class Meanings:
    encoder: TextEncoder
    layout: Layout
    register: Register
    # For each segment, its views' embeddings and those of their products' names.
    pictures: Sequence[Array]
    names: Sequence[Array]

    def vector(self, text: str) -> Array:
        return self.encoder.embed([CAPTION.format(" ".join(text.replace("-", " ").split()))])[0]

    def fits(self, vector: Array, slots: Array) -> Fits:
        entries, bounds = self.layout.select(slots)
        to_views = self.layout.take(self.pictures, entries).astype(np.float32) @ vector
        # Sorted by product and then by cosine, each product's best view is its last.
        best = np.lexsort((to_views, np.repeat(np.arange(len(slots)), np.diff(bounds))))[
            bounds[1:] - 1
        ]
        scores = to_views[best] + NAME_WEIGHT * self._centred_names(slots) @ vector
        return Fits(scores, to_views[best], self.layout.views[entries[best]])

    def summarised(self, slots: Array) -> Array:
        """One vector for each product, which fits words nearly as its views and its name do."""
        return self.layout.means(self.pictures, slots) + NAME_WEIGHT * self._centred_names(slots)

    @cached_property
    def sample(self) -> Array:
        """The slots of some products that stand for the catalogue."""
        return self.layout.slots()[:: 1 + len(self.layout) // SAMPLE]

    def _centred_names(self, slots: Array) -> Array:
        """A product that has only a code for a name neither gains nor loses by it."""
        return (self._names(slots) - self._usual_name) * self._is_named(slots)[:, None]

    def _names(self, slots: Array) -> Array:
        # After a rename, only a product's newest view is described again.
        return self.layout.take(self.names, self.layout.bounds[slots + 1] - 1).astype(np.float32)

    def _is_named(self, slots: Array) -> Array:
        known, products = self.register.identities, self.layout.products[slots].tolist()
        identities = (known.get(product, Identity()) for product in products)
        return np.array(
            [bool(name) or not any(map(str.isdigit, key)) for key, name, _ in identities], bool
        )

    @cached_property
    def _usual_name(self) -> Array:
        named = self.sample[self._is_named(self.sample)]
        return self._names(named if len(named) else self.sample).mean(axis=0)
