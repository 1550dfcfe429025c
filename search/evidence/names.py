"""What the products' names say about the rivals.

One picture shows one specimen in one pose. SigLIP also knows what a satsuma looks like in general.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array, unit
from search.corpus import Corpus, Name
from search.encoders.encoder import TransformerEncoder
from search.parallel import batched
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Finding, Rivals

if TYPE_CHECKING:
    from search.encoders.text import TextEncoder

BATCH = 32
# Two names count in full if they set their products' own pictures this far apart, in cosine.
CLEAR_GAP = 0.02
# Two names count for nothing if the line between their products lies this far from zero.
MAX_BIAS = 0.06
# That line keeps this share of the gap from either product's pictures.
MARGIN = 0.3
# A rival that is this far behind in score counts e times less as one to beat.
SOFTNESS = 0.08


class Names(Evidence):
    def __init__(
        self,
        encoder: TransformerEncoder,
        embeddings: Sequence[Array],
        names: Sequence[Array],
        weight: float,
    ) -> None:
        """For each segment, `embeddings` has its views' and `names` their products' names'."""
        self._encoder, self._embeddings, self._names = encoder, embeddings, names
        self._weight = weight

    def weigh(self, query: Query, rivals: Rivals) -> Finding | None:
        if len(rivals) < 2 or not self._weight:
            return None
        layout = rivals.layout
        entries, bounds = layout.select(rivals.slots)
        photos = unit(np.sum([photo.embedding for photo in query.features(self._encoder)], axis=0))
        pictures = layout.means(self._embeddings, rivals.slots)
        # After a rename, only a product's newest view is described again.
        names = layout.take(self._names, entries[bounds[1:] - 1]).astype(np.float32)
        return Finding(self._weight * name_scores(photos, pictures, names, rivals.scores))


def name_scores(photos: Array, pictures: Array, names: Array, scores: Array) -> Array:
    """How much better each rival's name fits the photos than the others' names do.

    `photos` is the query's mean embedding. The rest have a row for each rival: its pictures' mean
    embedding, its name's, and its score so far. Each pair of names is first tried on the two
    products' own pictures, so that codes, and names that mislead, count for nothing.
    """
    fits = pictures @ names.T
    # At [a, b], these say by how much name a beats name b: on a's pictures, on b's, on the photos.
    on_own = fits.diagonal()[:, None] - fits
    on_other = -on_own.T
    on_photos = np.subtract.outer(names @ photos, names @ photos)

    gap = np.maximum(on_own - on_other, 0)
    # A photo beyond this line is a's. It is as near to zero as the two products' pictures allow.
    line = np.clip(0, on_other + MARGIN * gap, on_other + (1 - MARGIN) * gap)
    trust = np.minimum(gap / CLEAR_GAP, 1) * np.maximum(1 - np.abs(line) / MAX_BIAS, 0)
    # Beating a rival counts for as much as that rival is still in the running.
    running = np.exp((scores - scores.max()) / SOFTNESS)
    return (trust * (on_photos - line)) @ running / running.sum()


def wording(name: Name) -> str:
    """The text that is embedded. It has no sentence around it, so that it suits any language."""
    parts = (name.title, re.split("[>/]", name.category)[-1])
    return ", ".join(
        filter(None, (" ".join(re.split(r"[\s/_-]+", part)).strip() for part in parts))
    )


def embedded(encoder: TextEncoder, corpus: Corpus) -> Array:
    """A vector for each view's name. It is cached beside the product's first picture."""
    firsts = {view.product: view for view in sorted(corpus.views, reverse=True)}
    keys = {
        product: (view.picture, f"{encoder.key}-{view.name.tag:08x}")
        for product, view in firsts.items()
    }
    cached = {product: corpus.store.recall(*key) for product, key in keys.items()}
    vectors = {product: arrays["name"] for product, arrays in cached.items() if arrays}
    if missing := [product for product in firsts if product not in vectors]:
        corpus.progress.stage("Reading names", len(missing))
    for products in batched(missing, BATCH):
        fresh = encoder.embed([wording(firsts[product].name) for product in products])
        for product, vector in zip(products, fresh.astype(np.float16), strict=True):
            corpus.store.remember(*keys[product], {"name": vector})
            vectors[product] = vector
        corpus.progress.advance(len(products))
    return np.array([vectors[view.product] for view in corpus.views])
