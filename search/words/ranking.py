"""Ranks products by words alone, or by photos that words qualify."""

from typing import NamedTuple

import numpy as np

from search.arrays import Array
from search.fusion import Fusion, as_cosines
from search.pipeline.answer import Answer, Hit
from search.pipeline.index import Index
from search.pipeline.query import Query
from search.words.lexicon import Exactness, Lexicon, WordMatches

SHORTLIST = 200
# What having all the words is worth, in cosine. That is about as much as fitting them well.
WORDS_WEIGHT = 0.1
# The words have found something if a product has this share of them, or a picture this cosine.
GOOD_COVERAGE = 0.5
GOOD_COSINE = 0.1
# The products up to this place are all taken to be the photographed thing, in some variant.
VARIANT_PLACES = 3
# No score reaches this far, so it puts a more exact product ahead of any other.
EXACTNESS_STEP = 1000


class _Worded(NamedTuple):
    """What the words say. Each array has a row for each candidate, in order of id."""

    products: Array
    scores: Array
    exactness: Array
    # The id of the view that fits best, or 0 if it has none in the index.
    views: Array
    is_good: bool


def by_words(index: Index | None, lexicon: Lexicon, text: str, query: Query, k: int) -> Answer:
    """The query has no photos, and only says which products may be found."""
    matches = _best(_allowed(lexicon.matches(text), query), max(k, SHORTLIST))
    products, vector = matches.products, None
    if index and index.meanings:
        vector = index.meanings.vector(text)
        allowed = index.allowed(query)
        slots = index.summaries.shortlist(index.meanings, vector, allowed, max(k, SHORTLIST))
        products = np.union1d(products, index.layout.products[slots])
    worded = _worded(index, vector, matches, products)
    return _answer(worded, worded.scores, worded.exactness, k)


def by_photos_and_words(index: Index, lexicon: Lexicon, text: str, query: Query, k: int) -> Answer:
    """The photos choose the thing, and the words choose among its variants and look-alikes.

    Adding the two vectors fails, since the photographed variant itself then always wins. So the
    photos' score stops growing at the third product, and both scores count in standard deviations.
    """
    matches, allowed = _allowed(lexicon.matches(text), query), index.allowed(query)
    fusion, layout = index.stages.fusion, index.layout
    named = matches.products[matches.exactness >= Exactness.CODE]
    slots = index.shortlist(query, allowed, fusion, max(k, SHORTLIST)) if len(allowed) else allowed
    products = np.union1d(named, layout.products[slots])
    vector = index.meanings.vector(text) if index.meanings else None
    worded = _worded(index, vector, matches, products)

    looks = np.zeros(len(products))
    if len(slots):
        cosines = as_cosines(index.stages.scorer.score(query, slots, fusion).distances)
        cap = np.sort(cosines)[::-1][:VARIANT_PLACES][-1]
        # Beyond the cap, only so much is left that it settles a tie between the words' scores.
        capped = np.minimum(cosines, cap) + 0.01 * cosines
        looks[np.searchsorted(products, layout.products[slots])] = _standardised(capped)
    # A name that equals the words, such as "Red", says nothing about the photographed thing.
    exactness = np.where(worded.exactness >= Exactness.CODE, worded.exactness, 0)
    return _answer(
        worded._replace(is_good=True), looks + _standardised(worded.scores), exactness, k
    )


def _allowed(matches: WordMatches, query: Query) -> WordMatches:
    is_allowed = query.allows(matches.products)
    return WordMatches(*(rows[is_allowed] for rows in matches))


def _best(matches: WordMatches, count: int) -> WordMatches:
    rows = np.sort(np.lexsort((-matches.coverage, -matches.exactness))[:count])
    return WordMatches(*(values[rows] for values in matches))


def _worded(
    index: Index | None, vector: Array | None, matches: WordMatches, products: Array
) -> _Worded:
    coverage, exactness = np.zeros((2, len(products)))
    _, here, there = np.intersect1d(products, matches.products, True, return_indices=True)
    coverage[here], exactness[here] = matches.coverage[there], matches.exactness[there]
    # Squared, so that one word of three counts for little.
    scores, views = WORDS_WEIGHT * coverage**2, np.zeros(len(products), np.int64)
    is_good = bool((coverage >= GOOD_COVERAGE).any())
    if (
        index
        and index.meanings
        and vector is not None
        and len(slots := index.layout.slots(products))
    ):
        fits = index.meanings.fits(vector, slots)
        rows = np.searchsorted(products, index.layout.products[slots])
        # A product without pictures is taken to fit as well as the usual candidate.
        meaning = np.full(len(products), np.median(fits.scores))
        meaning[rows], views[rows] = fits.scores, fits.views
        scores, is_good = scores + meaning, is_good or fits.cosines.max() >= GOOD_COSINE
    return _Worded(products, scores, exactness, views, is_good)


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean()) / max(scores.std(), 1e-6) if len(scores) else scores


def _answer(worded: _Worded, scores: Array, exactness: Array, k: int) -> Answer:
    order = np.argsort(-(scores + EXACTNESS_STEP * exactness), kind="stable")
    # An exact product has the distance 0, as one has that a code names.
    distances = np.where(exactness > 0, 0, 1 + scores.max(initial=0) - scores)
    hits = [
        Hit(int(worded.products[row]), float(distances[row]), int(worded.views[row]) or None)
        for row in order[:k].tolist()
    ]
    return Answer(
        hits, worded.products[order], Fusion.LF_MIN, doubt=None if worded.is_good else "words"
    )
