"""Fits `auto` to a catalogue, step by step."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array, bounds_of
from search.auto.fitting.calibration import calibrated
from search.auto.fitting.sample import Sample, draw_sample
from search.auto.fitting.synthesis import Synthetic, synthesise
from search.auto.fitting.trials import plan_trials
from search.auto.fitting.variation import fit_space
from search.auto.records import AutoModel, Recipe
from search.auto.scorer import is_mixed
from search.auto.signals import Strangers
from search.auto.space import Space, joined
from search.corpus import Corpus, without_twins
from search.encoders.encoder import TransformerEncoder
from search.evidence.patches import PatchSpace
from search.features import CachedStore, RecentFeatures
from search.fusion import Fusion
from search.whitening import principal_axes

if TYPE_CHECKING:
    from search.auto.method import Auto

# Posed pictures and scans each show a side that is worth matching closely.
FOR_POSED = Recipe(Fusion.LF_MIN_AVG, patch_weight=1)
# Retakes are noisy copies of one look, and their patches also match the shelf behind.
FOR_RETAKES = Recipe(Fusion.EF_AVG, patch_weight=0)

PATCH_SAMPLE = 96
SKETCH_SAMPLE = 1000
SKETCH_WIDTH = 256
# The sample's features are read several times.
CACHE_BYTES = 300 << 20


def fit_model(method: Auto, corpus: Corpus) -> AutoModel:
    encoder, random = method.extractor(), np.random.default_rng(0)
    store = CachedStore(corpus.store, RecentFeatures(CACHE_BYTES))
    # Else the fifty sizes of one screw would shape the space and the thresholds fifty times over.
    corpus = replace(corpus, views=without_twins(corpus.views), store=store)
    sample = draw_sample(corpus, encoder, random)
    synthetic = synthesise(corpus, encoder, sample, method.synthetic_views, random)
    corpus.progress.stage("Tuning and calibrating", 4)
    patch_space = _patch_space(corpus, encoder, sample, synthetic)
    strangers = joined(synthetic.strangers)
    has_both = is_mixed(sample.is_studio, bounds_of(np.bincount(sample.products)))
    recipe = FOR_RETAKES if sample.is_retake.mean() >= 0.5 and not has_both else FOR_POSED

    def taught_by(is_teaching: Array) -> AutoModel:
        space = fit_space(sample, synthetic, method.inner_weight, method.real_weight, is_teaching)
        return AutoModel(
            space=space,
            patch_space=patch_space,
            sketch_axes=_sketch_axes(space, sample, synthetic),
            recipe=recipe,
            strangers=Strangers(
                space(strangers), np.array([made.embedding for made in synthetic.strangers])
            ),
        )

    model = taught_by(np.ones(len(sample.views), bool))
    halves = [taught_by(sample.products % 2 != half) for half in (0, 1)]
    return calibrated(
        method, corpus, sample, plan_trials(sample, synthetic, corpus.store), model, halves
    )


def _patch_space(
    corpus: Corpus, encoder: TransformerEncoder, sample: Sample, synthetic: Synthetic
) -> PatchSpace:
    views = sample.views[:: max(1, len(sample.views) // PATCH_SAMPLE)]
    features = [
        *corpus.store.features(encoder, [view.picture for view in views]),
        *synthetic.strangers,
    ]
    return PatchSpace.fit(
        np.concatenate([picture.tokens for picture in features]).astype(np.float32)
    )


def _sketch_axes(space: Space, sample: Sample, synthetic: Synthetic) -> Array:
    rows = sample.rows[:: 1 + len(sample.views) // SKETCH_SAMPLE]
    return principal_axes(space(np.vstack([rows, joined(synthetic.strangers)])), SKETCH_WIDTH)[1]
