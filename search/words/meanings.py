"""How well products' pictures and names fit what some words mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from search.arrays import Array, unit
from search.identifiers.register import Identity, Register
from search.parallel import batched
from search.pipeline.layout import Layout

if TYPE_CHECKING:
    from search.encoders.text import TextEncoder

# SigLIP learned from captions, and takes a caption better than a bare name.
CAPTION = "a product photo of {}"
# Cosines between texts spread about five times as far as those between a text and pictures.
NAME_WEIGHT = 0.2
SAMPLE = 256
BATCH = 2000


class Fits(NamedTuple):
    """Each array has a row for each of the products that were asked about."""

    scores: Array
    # The cosine of its best view, and that view's id.
    cosines: Array
    views: Array


@dataclass(eq=False)
class Meanings:
    encoder: "TextEncoder"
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

    def shortlist(self, vector: Array, allowed: Array, size: int) -> Array:
        """The slots that fit best by a product's mean picture, which a large catalogue can scan."""
        if len(allowed) <= size:
            return allowed
        import faiss

        chosen = np.zeros(len(self.layout), bool)
        chosen[allowed] = True
        bits = np.packbits(chosen, bitorder="little")
        options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        [slots] = self._summaries.search(vector[None], size, params=options)[1]
        return slots[slots >= 0]

    @cached_property
    def _sample(self) -> Array:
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
        named = self._sample[self._is_named(self._sample)]
        return self._names(named if len(named) else self._sample).mean(axis=0)

    @cached_property
    def _summaries(self) -> Any:
        """A vector of bytes for each slot. It is built when a search first needs it."""
        import faiss

        def summaries(slots: Array) -> Array:
            entries, bounds = self.layout.select(slots)
            views = self.layout.take(self.pictures, entries).astype(np.float32)
            return unit(np.add.reduceat(views, bounds[:-1])) + NAME_WEIGHT * self._centred_names(
                slots
            )

        sample = summaries(self._sample)
        index = faiss.IndexScalarQuantizer(
            sample.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
        )
        index.sq.rangestat_arg = 0.2  # Other products reach a little beyond the sample's range.
        index.train(sample)
        for slots in batched(range(len(self.layout)), BATCH):
            index.add(summaries(np.array(slots)))
        return index
