"""What `auto` is fitted on: a bounded sample of real views, and synthetic views of some."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from search import generated
from search.arrays import Array, Arrays
from search.auto.looks import looks_of
from search.convnet.encoder import Encoder, network_input
from search.corpus import Corpus, View
from search.images import Photo, to_jpeg
from search.parallel import batched, on_all_cores
from search.synthetic import careless, cut_out, phone_view

PARTS = ("embedding", "inner")
MAX_VIEWS, MAX_PER_PRODUCT, TOKEN_VIEWS = 4000, 64, 96
PHOTOS, MAX_PER_VIEW, STRANGERS = 3, 12, 8
ENOUGH_PHOTOS = 200


@dataclass(frozen=True)
class Rows:
    """Joined features, each with its tokens and its product's number in the sample."""

    vectors: Array
    tokens: list[Array]
    products: Array

    @classmethod
    def of(cls, features: Iterable[Arrays], products: Iterable[int]) -> "Rows":
        kept = [(joined(one), one["tokens"]) for one in features]
        vectors = np.array([vector for vector, _ in kept], np.float32)
        return cls(vectors, [tokens for _, tokens in kept], np.fromiter(products, int))

    @property
    def embeddings(self) -> Array:
        return self.vectors[:, : self.vectors.shape[1] // len(PARTS)]


@dataclass(frozen=True)
class Sample:
    views: list[View]  # Sorted by product.
    real: Rows
    looks: Array
    is_studio: Array
    # Phone photos whose look another view repeats. Only these score as a user's photos will.
    is_retake: Array
    # Views that the encoder was not trained on, which alone may serve as queries.
    is_unseen: Array
    synthetic: Rows
    sources: Array  # The real row that each synthetic one was made from.
    # Made-up things that no catalogue holds.
    strangers: Rows
    # The share of the catalogue's products that it has.
    share: float


def joined(features: Arrays) -> Array:
    return np.concatenate([features[part] for part in PARTS])


def draw(corpus: Corpus, encoder: Encoder, synthetic_count: int) -> Sample:
    random, by_product = np.random.default_rng(0), defaultdict(list)
    # Digests are random, and unlike ids they are the same in every installation.
    for view in sorted(corpus.views, key=lambda view: view.picture):
        by_product[view.product].append(view)
    groups = [own[:MAX_PER_PRODUCT] for own in by_product.values()]
    groups = _bounded([groups[at] for at in random.permutation(len(groups))])
    views = [view for own in groups for view in own]
    features = list(corpus.store.features(encoder, [view.picture for view in views]))
    real = Rows.of(features, (at for at, own in enumerate(groups) for _ in own))

    trained_on = encoder.checkpoint.trained_on
    is_unseen = np.array([view.picture not in trained_on for view in views])
    is_unseen |= not is_unseen.any()
    is_studio = np.concatenate([one["is_studio"] for one in features])
    # Real phone photos show better how views vary, so enough of them make synthetic ones needless.
    looks = looks_of(real.vectors, real.products, is_studio)
    is_retake = ~is_studio & (np.bincount(looks) > 1)[looks]
    has_photos = np.isin(real.products, real.products[is_retake])
    needs = ~has_photos if (is_retake & is_unseen).sum() >= ENOUGH_PHOTOS else True
    sources = _sources(real.products, is_unseen & needs, synthetic_count, random)
    synthetic, strangers = _synthesise(corpus, encoder, views, real.products, sources)
    share = len(groups) / len(by_product)
    return Sample(
        views, real, looks, is_studio, is_retake, is_unseen, synthetic, sources, strangers, share
    )


def token_sample(sample: Sample) -> Array:
    chosen = sample.real.tokens[:: max(1, len(sample.views) // TOKEN_VIEWS)]
    return np.concatenate([*chosen, *sample.strangers.tokens]).astype(np.float32)


def _bounded(groups: list[list[View]]) -> list[list[View]]:
    """The first products, and those whose views came from searches or came last.

    A large catalogue's few phone photos are likely among those, and must not be missed.
    """
    sizes = np.array([len(own) for own in groups])
    latest = [max((view.is_confirmed, view.id) for view in own) for own in groups]
    order = sorted(range(len(groups)), key=latest.__getitem__, reverse=True)
    order = order[: np.searchsorted(np.cumsum(sizes[order]), MAX_VIEWS // 8) + 1]
    order = list(dict.fromkeys([*order, *range(len(groups))]))
    order = order[: np.searchsorted(np.cumsum(sizes[order]), MAX_VIEWS) + 1]
    return [groups[at] for at in sorted(order)]


def _sources(products: Array, is_unseen: Array, count: int, random: np.random.Generator) -> Array:
    """Rows in threes of one product, which make a query of three photos."""
    usable = np.flatnonzero(is_unseen)
    count = min(count, MAX_PER_VIEW * len(usable)) // PHOTOS
    chosen = np.resize(np.unique(products[usable]), count)
    triples = [random.choice(usable[products[usable] == product], PHOTOS) for product in chosen]
    return np.array(triples, int).ravel()


def _synthesise(
    corpus: Corpus, encoder: Encoder, views: list[View], products: Array, sources: Array
) -> tuple[Rows, Rows]:
    corpus.progress.stage("Making phone-like views", len(sources) + STRANGERS)
    rows = np.unique(sources)
    cut = on_all_cores(lambda row: cut_out(corpus.store.photo(views[row].picture)), rows)
    things = dict(zip(rows, cut, strict=True))

    def render(number: int) -> Array:
        if number < len(sources):
            own = products[sources[number]]
            thing, others = things[sources[number]], [things[n] for n in rows if products[n] != own]
        else:
            thing, others = cut_out(Photo("", to_jpeg(generated.package(10**6 + number)))), []
        random = np.random.default_rng(number)
        scene = careless(phone_view(thing, others, random), random)
        return network_input(Image.fromarray(scene), encoder.checkpoint.config)

    features: list[Arrays] = []
    for numbers in batched(range(len(sources) + STRANGERS), 32):
        features += encoder.extract_pixels(on_all_cores(render, numbers))
        corpus.progress.advance(len(numbers))
    synthetic, strangers = features[: len(sources)], features[len(sources) :]
    return Rows.of(synthetic, products[sources]), Rows.of(strangers, [-1] * STRANGERS)
