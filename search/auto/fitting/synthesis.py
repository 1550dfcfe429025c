"""Synthetic phone photos of a sample's views, which show how a query will differ from them."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from search.arrays import Array
from search.auto.fitting.sample import Sample
from search.auto.space import joined
from search.corpus import Corpus
from search.encoders.encoder import TransformerEncoder, TransformerFeatures
from search.features import MemoryStore
from search.holdout import MOST_PHOTOS
from search.images import Photo, to_jpeg
from search.imaging import generated
from search.imaging.synthetic import careless, cut_out, phone_view
from search.parallel import batched, on_all_cores

BATCH = 32
MAX_PER_VIEW = 12
STRANGERS = 8
# Real phone photos show better how views vary. With this many, only products without any need more.
ENOUGH_RETAKES = 200


@dataclass(frozen=True, eq=False)
class Synthetic:
    """Consecutive photos, `MOST_PHOTOS` at a time, show one product and so make a query."""

    pictures: list[str]
    # It has those pictures and their features.
    store: MemoryStore
    rows: Array
    # The sample's row that each one was made from.
    sources: Array
    # Made-up things that no catalogue holds.
    strangers: list[TransformerFeatures]


def synthesise(
    corpus: Corpus,
    encoder: TransformerEncoder,
    sample: Sample,
    count: int,
    random: np.random.Generator,
) -> Synthetic:
    sources = _sources(sample, count, random)
    corpus.progress.stage("Making phone-like views", len(sources) + STRANGERS)
    photos = _photos(corpus, sample, sources)
    store, pictures = MemoryStore(photos), [photo.digest for photo in photos]
    features: list[TransformerFeatures] = []
    for batch in batched(pictures, BATCH):
        features += store.features(encoder, batch)
        corpus.progress.advance(len(batch))
    made = len(sources)
    return Synthetic(pictures[:made], store, joined(features)[:made], sources, features[made:])


def _sources(sample: Sample, count: int, random: np.random.Generator) -> Array:
    is_usable = sample.is_unseen
    if (sample.is_retake & sample.is_unseen).sum() >= ENOUGH_RETAKES:
        is_usable = is_usable & ~np.isin(sample.products, sample.products[sample.is_retake])
    usable = np.flatnonzero(is_usable)
    queries = min(count, MAX_PER_VIEW * len(usable)) // MOST_PHOTOS
    # The products take turns, and start again if there are few.
    products = np.resize(np.unique(sample.products[usable]), queries)
    owners = sample.products[usable]
    rows = [random.choice(usable[owners == product], MOST_PHOTOS) for product in products]
    return np.array(rows, int).ravel()


def _photos(corpus: Corpus, sample: Sample, sources: Array) -> list[Photo]:
    """One for each source, followed by the strangers."""
    rows = np.unique(sources)
    cut_outs = on_all_cores(
        lambda row: cut_out(corpus.store.photo(sample.views[row].picture)), rows
    )
    things = dict(zip(rows, cut_outs, strict=True))

    def render(number: int) -> Photo:
        if number < len(sources):
            thing, product = things[sources[number]], sample.products[sources[number]]
            clutter = [things[row] for row in rows if sample.products[row] != product]
        else:
            thing, clutter = cut_out(Photo("", to_jpeg(generated.package(10**6 + number)))), []
        random, file = np.random.default_rng(number), io.BytesIO()
        Image.fromarray(careless(phone_view(thing, clutter, random), random)).save(file, "BMP")
        return Photo(f"synthetic {number}", file.getvalue())

    return on_all_cores(render, range(len(sources) + STRANGERS))
