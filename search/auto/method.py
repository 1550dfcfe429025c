import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from search.arrays import Array, Arrays, take_rows, unit
from search.auto import patches, samples
from search.auto.space import Space, fit_space
from search.auto.validation import validate
from search.auto.verdict import Calibration, score_of
from search.convnet.checkpoint import VisionConfig
from search.corpus import Corpus
from search.dense import DenseIndex, Embedding, Outcome, ViewVectors
from search.errors import InputError
from search.fusion import Fusion
from search.index import Index
from search.layout import Layout
from search.parallel import batched
from search.whitening import principal_axes

STORE_WIDTH, STORE_SAMPLE = 256, 1000


class Auto(Embedding):
    """`fusion` and `patch_weight` are chosen by validation unless they are set."""

    query_time: ClassVar[frozenset[str]] = Embedding.query_time | {
        *("patch_weight", "false_match_rate")
    }

    fusion: Fusion | None = None
    patch_weight: float | None = Field(default=None, ge=0)
    false_match_rate: float = Field(default=0.05, gt=0, lt=1)
    synthetic_views: int = Field(default=192, ge=0, le=5000)
    real_weight: float = Field(default=1.0, ge=0)
    inner_weight: float = Field(default=0.6, ge=0)

    def fit(self, corpus: Corpus) -> Arrays:
        encoder = self.extractor()
        if not isinstance(encoder.checkpoint.config, VisionConfig):
            raise InputError("`auto` needs a transformer as its encoder, and this is a VGG")
        sample = samples.draw(corpus, encoder, self.synthetic_views)
        corpus.progress.stage("Tuning and calibrating")
        weights = np.array([1, self.inner_weight])
        fit = partial(fit_space, sample, weights, self.real_weight)
        space, fitted = fit(sample.real.products), patches.fit_patches(samples.token_sample(sample))

        spread_over = sample.real.vectors[:: 1 + len(sample.views) // STORE_SAMPLE]
        _, axes = principal_axes(
            space(np.vstack([spread_over, sample.strangers.vectors])), STORE_WIDTH
        )
        return fitted | space.arrays() | validate(sample, fit, fitted) | {"store_axes": axes}

    def vector(self, fitted: Arrays, features: Arrays) -> Array:
        return Space.from_arrays(fitted)(samples.joined(features))

    def describe(self, fitted: Arrays, corpus: Corpus) -> Arrays:
        space, segment, done = Space.from_arrays(fitted), dict[str, Array](), 0
        corpus.progress.stage("Indexing", len(corpus.views))
        for pictures in batched([view.picture for view in corpus.views], 128):
            features = list(corpus.store.features(self.extractor(), pictures))
            tokens = [patches.whitened(fitted, one["tokens"]) for one in features]
            part = {
                "vectors": space(np.stack(list(map(samples.joined, features)))).astype(np.float16),
                "patches": patches.as_bytes(np.stack(tokens)),
            }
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


@dataclass(frozen=True)
class EncodedPhoto:
    vector: Array
    patches: Array
    # Patch matches by view id. They do not depend on the fusion, so an evaluation reuses them.
    matches: dict[int, Array] = field(default_factory=dict)


class AutoIndex(DenseIndex[Auto]):
    @property
    def fusion(self) -> Fusion:
        return self.method.fusion or chosen_setting(self.fitted)[0]

    def prepare(self, features: Arrays) -> EncodedPhoto:
        vector = self.method.vector(self.fitted, features)
        return EncodedPhoto(vector, patches.whitened(self.fitted, features["tokens"]))

    def vectors(self, encoded: Sequence[EncodedPhoto]) -> Array:
        return np.stack([photo.vector for photo in encoded])

    def for_store(self, vectors: Array) -> Array:
        return unit(vectors @ self.fitted["store_axes"])

    def decide(
        self, encoded: Sequence[EncodedPhoto], slots: Array, views: ViewVectors, distances: Array
    ) -> Outcome:
        photos, rivals, fitted = self.vectors(encoded), patches.rivals(distances), self.fitted
        weight = self.method.patch_weight
        weight = chosen_setting(fitted)[1] if weight is None else weight
        lead = patches.REACH
        if len(rivals) > 1:
            if weight:
                starts = self.layout.bounds[slots[rivals]]
                scores = patches.patch_scores(
                    [views.cosines(photos, rival) for rival in rivals],
                    lambda rival, photo, view: self._matches(encoded[photo], starts[rival] + view),
                )
                distances = patches.adjusted(distances, rivals, scores, weight)
            first, second, *_ = np.sort(distances[rivals])
            lead = (second**2 - first**2) / 2
        score = score_of(photos, views.of(int(distances.argmin())))
        calibration = Calibration(fitted["absent"], fitted["present"], fitted["share"][0])
        verdict = calibration.judge(score, lead, len(photos), self.method.false_match_rate)
        return Outcome(distances, score, *verdict)

    def _matches(self, photo: EncodedPhoto, entry: int) -> Array:
        if (view := int(self.layout.views[entry])) not in photo.matches:
            parts = [segment["patches"] for segment in self.segments]
            [stored] = take_rows(parts, self.layout.rows[[entry]])
            photo.matches[view] = patches.best_matches(photo.patches, stored)
        return photo.matches[view]


def chosen_setting(fitted: Arrays) -> tuple[Fusion, float]:
    fusion, patch_weight = fitted["setting"]
    return list(Fusion)[int(fusion)], float(patch_weight)


AUTO = Auto()
