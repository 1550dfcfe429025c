"""What products' names say about close rivals.

One picture shows one specimen in one pose. SigLIP also knows what a satsuma looks like in general.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array
from search.corpus import Corpus, Name, View
from search.parallel import batched

if TYPE_CHECKING:
    from search.convnet.text import TextEncoder

BATCH = 32
# Two names count in full if they set their products' own pictures this far apart,
CLEAR_GAP = 0.02
# and not at all if they do so only after a correction this large.
MAX_BIAS = 0.06
# The line between two products keeps this share of the gap from either one's pictures.
MARGIN = 0.3
SOFTNESS = 0.08


def wording(name: Name) -> str:
    """With no sentence around it, so that it suits any language."""
    parts = (name.title, re.split("[>/]", name.category)[-1])
    return ", ".join(filter(None, (" ".join(re.split(r"[\s/_-]+", one)).strip() for one in parts)))


def tags(names: Iterable[tuple[str, str]]) -> Array:
    """Checksums, by which an index notices that a product has been renamed."""
    return np.fromiter((zlib.crc32("\n".join(name).encode()) for name in names), np.uint32)


def embedded(encoder: "TextEncoder", corpus: Corpus, views: Sequence[View]) -> Array:
    """A vector for each view's name. It is cached beside the product's first picture."""
    firsts = {view.product: view for view in sorted(views, reverse=True)}
    keys = {
        product: (view.picture, f"{encoder.key}-{tags([view.name])[0]:08x}")
        for product, view in firsts.items()
    }
    known = {product: corpus.store.recall(*key) for product, key in keys.items()}
    vectors = {product: arrays["name"] for product, arrays in known.items() if arrays}
    if missing := [product for product in firsts if product not in vectors]:
        corpus.progress.stage("Reading names", len(missing))
    for products in batched(missing, BATCH):
        fresh = encoder.embed([wording(firsts[product].name) for product in products])
        for product, vector in zip(products, fresh.astype(np.float16), strict=True):
            corpus.store.remember(*keys[product], {"name": vector})
            vectors[product] = vector
        corpus.progress.advance(len(products))
    return np.array([vectors[view.product] for view in views])


def name_scores(photos: Array, pictures: Array, names: Array, cosines: Array) -> Array:
    """How much better each rival's name fits the photos than the others' names do.

    `photos` is the query's mean embedding. The rest have a row for each rival: its pictures' mean
    embedding, its name's, and its cosine to the query so far. Each pair of names is first tried on
    the two products' own pictures, so that codes, and names that mislead, count for nothing.
    """
    fits, asked = pictures @ names.T, names @ photos
    # By how much a's name beats b's, at [a, b]: on a's pictures, and on b's.
    on_own = fits.diagonal()[:, None] - fits
    on_other = -on_own.T
    gap = np.maximum(on_own - on_other, 0)
    bias = np.clip(0, on_other + MARGIN * gap, on_other + (1 - MARGIN) * gap)
    trust = np.minimum(gap / CLEAR_GAP, 1) * np.maximum(1 - np.abs(bias) / MAX_BIAS, 0)
    # Beating a rival counts for as much as that rival is in the running.
    running = np.exp((cosines - cosines.max()) / SOFTNESS)
    return (trust * (asked[:, None] - asked - bias)) @ running / running.sum()
