"""The pipeline's settings, its four presets, and how an index is built."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from search.arrays import Array, bounds_of
from search.corpus import Corpus
from search.fusion import Fusion
from search.local import phrases, vocabulary
from search.local.augmentation import Transform
from search.local.features import LocalExtractor, LocalFeatures
from search.local.histograms import Similarity
from search.local.inverted_file import InvertedFileBuilder
from search.local.records import LocalViews, Vocabulary
from search.local.scorer import LocalScorer
from search.local.verification import Verifier
from search.parallel import batched, on_all_cores
from search.pipeline.layout import Layout
from search.pipeline.method import Method, Stages
from search.settings import Several
from search.timing import timed

MAX_TRAINING_VIEWS = 3000


class LocalMethod(Method[Vocabulary, LocalViews]):
    """The defaults are AVP, with the paper's values wherever it gives one."""

    fitted_record = Vocabulary
    content_record = LocalViews
    query_time: ClassVar[frozenset[str]] = Method.query_time | {
        *("augment_query", "verify", "verify_top", "match_ratio", "tolerance", "min_inliers")
    }

    fusion: Fusion = Fusion.LF_MIN_AVG

    detectors: Several[Literal["sift", "harris", "hessian"]] = Field(
        default=("sift",), min_length=1
    )
    min_side: int = Field(default=320, ge=32, le=2000)
    max_side: int = Field(default=640, ge=32, le=2000)
    max_keypoints: int = Field(default=2000, ge=1, le=10_000)

    augment: bool = True
    augment_query: bool = True
    gammas: Several[PositiveFloat] = (2.1**-2, 2.1**-1, 2.1, 2.1**2)
    rotations: Several[float] = (10.0, 20.0, 30.0, 40.0)
    scales: Several[Annotated[float, Field(ge=0.1, le=4)]] = (1.2, 1.4, 1.6, 1.8)
    compatible_radius: PositiveFloat = 2.0
    compatible_similarity: float = Field(default=0.94, ge=0, le=1)

    branching: int = Field(default=10, ge=2)
    depth: int = Field(default=5, ge=1)
    min_node: int = Field(default=10, ge=2)
    training_descriptors: int = Field(default=1_000_000, ge=100)

    phrases: bool = True
    phrase_reach: PositiveFloat = 5.0
    phrase_threshold: float = Field(default=0.8, ge=0)
    phrase_min_count: int = Field(default=1, ge=1)
    # For words. Phrases are always compared by histogram intersection.
    word_similarity: Similarity = "tf-idf"

    verify: bool = True
    verify_top: int = Field(default=50, ge=1, le=1000)
    match_ratio: float = Field(default=0.95, gt=0, le=1)
    tolerance: PositiveFloat = 5.0
    min_inliers: int = Field(default=6, ge=5)

    @property
    def similarity(self) -> Similarity:
        return "intersection" if self.phrases else self.word_similarity

    @property
    def verifier(self) -> Verifier:
        return Verifier(self.match_ratio, self.tolerance, self.min_inliers)

    def extractor(self) -> LocalExtractor:
        return self._extractor(self.augment)

    def query_extractor(self) -> LocalExtractor:
        return self._extractor(self.augment and self.augment_query)

    def fit(self, corpus: Corpus) -> Vocabulary:
        with timed("Vocabulary"):
            trees = tuple(
                vocabulary.train(sample, self.branching, self.depth, self.min_node, corpus.progress)
                for sample in self._training_samples(corpus)
            )
        unweighted = Vocabulary(trees, np.ones(sum(tree.word_count for tree in trees), np.float32))
        if self.similarity != "tf-idf":
            return unweighted
        holders = np.zeros(len(unweighted.idf))
        for _, keys in self._terms_of_views(unweighted, corpus, "Weighting words"):
            holders[keys] += 1
        # One view more than there are keeps every weight above zero, also with a single view.
        return Vocabulary(trees, np.log((len(corpus.views) + 1) / np.maximum(holders, 1)))

    def describe(self, fitted: Vocabulary, corpus: Corpus) -> LocalViews:
        word_count = len(fitted.idf)
        builder = InvertedFileBuilder(word_count, self.term_width(fitted), len(corpus.views))
        sizes, frames, descriptors, masses = [], [], [], []
        for view, (features, keys) in enumerate(self._terms_of_views(fitted, corpus, "Indexing")):
            builder.add(view, keys)
            masses.append(len(keys) if self.phrases else fitted.idf[keys].sum())
            sizes.append(features.size)
            frames.append(features.frames)
            descriptors.append(features.original_descriptors.copy())

        products = np.unique([view.product for view in corpus.views], return_inverse=True)[1]

        def keep(keys: Array, views: Array) -> Array:
            rule = (self.phrase_threshold, self.phrase_min_count)
            return phrases.selected(keys, products[views], *rule)

        corpus.progress.stage("Sorting the inverted index")
        with timed("Inverted index"):
            inverted = builder.finish(keep if self.phrases else None)
        return LocalViews(
            starts=inverted.starts,
            postings=inverted.postings,
            masses=np.array(masses, float),
            sizes=np.stack(sizes),
            bounds=bounds_of([len(one) for one in frames]),
            frames=np.concatenate(frames),
            descriptors=np.concatenate(descriptors),
        )

    def open(self, fitted: Vocabulary, contents: Sequence[LocalViews], layout: Layout) -> Stages:
        return Stages(LocalScorer(self, fitted, contents, layout), self.fusion)

    def term_width(self, fitted: Vocabulary) -> int:
        return len(fitted.idf) if self.phrases else 1

    def terms(self, fitted: Vocabulary, features: LocalFeatures) -> Array:
        """The key of each occurrence of a word, or of a phrase."""
        owners, word_count = features.owners, 0
        with timed("Words"):
            words = np.zeros(len(owners), np.int64)
            for detector, tree in enumerate(fitted.trees):
                rows = features.detectors[owners] == detector
                words[rows] = word_count + vocabulary.quantise(tree, features.descriptors[rows])
                word_count += tree.word_count
            owners, words = phrases.distinct_words(owners, words, word_count)
        if not self.phrases:
            return words
        with timed("Phrases"):
            return phrases.phrases(features.frames, owners, words, word_count, self.phrase_reach)

    def _extractor(self, augment: bool) -> LocalExtractor:
        plain = (self.detectors, self.min_side, self.max_side, self.max_keypoints)
        if not augment:
            return LocalExtractor(*plain)
        transforms = (
            *(Transform(gamma=gamma) for gamma in self.gammas),
            *(Transform(degrees=degrees) for degrees in self.rotations),
            *(Transform(scale=scale) for scale in self.scales),
        )
        return LocalExtractor(
            *plain, transforms, self.compatible_radius, self.compatible_similarity
        )

    def _training_samples(self, corpus: Corpus) -> list[Array]:
        """For each detector, an equal share of descriptors from each view."""
        random = np.random.default_rng(0)
        pictures = sorted({view.picture for view in corpus.views})[:MAX_TRAINING_VIEWS]
        share = max(1, self.training_descriptors // len(pictures))
        samples: list[list[Array]] = [[] for _ in self.detectors]
        corpus.progress.stage("Sampling descriptors", len(pictures))
        for features in corpus.store.features(self.extractor(), pictures):
            for detector, sample in enumerate(samples):
                rows = np.flatnonzero(features.detectors[features.owners] == detector)
                sample.append(features.descriptors[random.permutation(rows)[:share]])
            corpus.progress.advance()
        return [np.concatenate(sample) for sample in samples]

    def _terms_of_views(
        self, fitted: Vocabulary, corpus: Corpus, stage: str
    ) -> Iterator[tuple[LocalFeatures, Array]]:
        corpus.progress.stage(stage, len(corpus.views))
        for pictures in batched([view.picture for view in corpus.views], 32):
            features = list(corpus.store.features(self.extractor(), pictures))
            terms = on_all_cores(lambda one: self.terms(fitted, one), features)
            yield from zip(features, terms, strict=True)
            corpus.progress.advance(len(pictures))


AVP = LocalMethod()
BOP = LocalMethod(augment=False)
SVT = LocalMethod(augment=False, phrases=False)
BOW = LocalMethod(
    detectors=("harris", "hessian"),
    augment=False,
    branching=3000,
    depth=1,
    training_descriptors=100_000,
    phrases=False,
    word_similarity="min-max",
    verify=False,
)
