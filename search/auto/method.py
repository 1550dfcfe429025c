import tempfile
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from search.arrays import Array, Arrays
from search.auto import names, patches, samples
from search.auto.index import AutoIndex
from search.auto.space import Space, fit_space
from search.auto.validation import validate
from search.convnet.checkpoint import VisionConfig
from search.corpus import Corpus, View
from search.dense import Embedding
from search.errors import InputError
from search.fusion import Fusion
from search.index import Index
from search.layout import Layout
from search.parallel import batched
from search.whitening import principal_axes

if TYPE_CHECKING:
    from search.convnet.text import TextEncoder

STORE_WIDTH, STORE_SAMPLE = 256, 1000


class Auto(Embedding):
    """`fusion`, `patch_weight` and `name_weight` are chosen by validation unless they are set."""

    query_time: ClassVar[frozenset[str]] = Embedding.query_time | {
        *("patch_weight", "name_weight", "close_up_lead", "false_match_rate")
    }

    fusion: Fusion | None = None
    patch_weight: float | None = Field(default=None, ge=0)
    name_weight: float | None = Field(default=None, ge=0)
    close_up_lead: float = Field(default=0.05, ge=0)
    false_match_rate: float = Field(default=0.05, gt=0, lt=1)
    synthetic_views: int = Field(default=192, ge=0, le=5000)
    real_weight: float = Field(default=1.0, ge=0)
    inner_weight: float = Field(default=0.6, ge=0)

    def text_encoder(self) -> "TextEncoder | None":
        from search.convnet.text import text_encoder_for  # A search does without its imports.

        return text_encoder_for(self.checkpoint)

    def preload(self, corpus: Corpus) -> None:
        self._names(corpus, corpus.views)

    def fit(self, corpus: Corpus) -> Arrays:
        encoder = self.extractor()
        if not isinstance(encoder.checkpoint.config, VisionConfig):
            raise InputError("`auto` needs a transformer as its encoder, and this is a VGG")
        sample = samples.draw(corpus, encoder, self.synthetic_views)
        named = self._names(corpus, sample.views)
        corpus.progress.stage("Tuning and calibrating")
        weights = np.array([1, self.inner_weight])
        fit = partial(fit_space, sample, weights, self.real_weight)
        space, fitted = fit(sample.real.products), patches.fit_patches(samples.token_sample(sample))

        spread_over = sample.real.vectors[:: 1 + len(sample.views) // STORE_SAMPLE]
        _, axes = principal_axes(
            space(np.vstack([spread_over, sample.strangers.vectors])), STORE_WIDTH
        )
        return fitted | space.arrays() | validate(sample, named, fit, fitted) | {"store_axes": axes}

    def vector(self, fitted: Arrays, features: Arrays) -> Array:
        return Space.from_arrays(fitted)(samples.joined(features))

    def describe(self, fitted: Arrays, corpus: Corpus) -> Arrays:
        space, segment, done = Space.from_arrays(fitted), dict[str, Array](), 0
        if (named := self._names(corpus, corpus.views)) is not None:
            segment = {"names": named, "name_tags": names.tags(view.name for view in corpus.views)}
        corpus.progress.stage("Indexing", len(corpus.views))
        for pictures in batched([view.picture for view in corpus.views], 128):
            features = list(corpus.store.features(self.extractor(), pictures))
            tokens = [patches.whitened(fitted, one["tokens"]) for one in features]
            part = {
                "vectors": space(np.stack(list(map(samples.joined, features)))).astype(np.float16),
                "patches": patches.as_bytes(np.stack(tokens)),
            }
            part["is_studio"] = np.concatenate([one["is_studio"] for one in features])
            if named is not None:
                part["embeddings"] = np.array([one["embedding"] for one in features], np.float16)
            for name, rows in part.items():
                if name not in segment:
                    with tempfile.TemporaryFile() as file:  # 100,000 views take 2.8 GB.
                        shape = (len(corpus.views), *rows.shape[1:])
                        segment[name] = np.memmap(file, rows.dtype, "w+", shape=shape)
                segment[name][done : done + len(rows)] = rows
            done += len(pictures)
            corpus.progress.advance(len(pictures))
        return segment

    def open(self, fitted: Arrays, segments: Sequence[Arrays], layout: Layout) -> Index[Any, Any]:
        return AutoIndex(self, fitted, segments, layout)

    def _names(self, corpus: Corpus, views: Sequence[View]) -> Array | None:
        encoder = self.text_encoder() if any(any(view.name) for view in views) else None
        return names.embedded(encoder, corpus, views) if encoder else None


AUTO = Auto()
