"""Fits `auto` to a catalogue, step by step."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array
from search.auto.fitting.handicap import measure_handicap
from search.auto.fitting.sample import Sample, draw_sample
from search.auto.fitting.synthesis import Synthetic, synthesise
from search.auto.fitting.trials import Outcome, plan_trials, run_trial
from search.auto.fitting.variation import fit_space
from search.auto.records import AutoModel, Quality, Recipe
from search.auto.space import Space, joined
from search.auto.verdict import Calibration
from search.corpus import Corpus
from search.encoders.encoder import TransformerEncoder
from search.evidence.patches import PatchSpace
from search.fusion import Fusion
from search.pipeline.index import Index
from search.pipeline.layout import Layout
from search.whitening import principal_axes

if TYPE_CHECKING:
    from search.auto.method import Auto

# Posed pictures and scans each show a side that is worth matching closely.
FOR_POSED = Recipe(Fusion.LF_MIN_AVG, patch_weight=1)
# Retakes are noisy copies of one look, and their patches also match the shelf behind.
FOR_RETAKES = Recipe(Fusion.EF_AVG, patch_weight=0)

PATCH_SAMPLE = 96
STORE_SAMPLE = 1000
STORE_WIDTH = 256
MOST_CONFUSED = 12
# Against a studio picture, a real photo scores about this share of what a synthetic one does.
REALISM = 0.78
# An absent product's closest sibling would score about this share of what the product does.
SIBLING = 0.87


def fit_model(method: "Auto", corpus: Corpus) -> AutoModel:
    encoder, random = method.extractor(), np.random.default_rng(0)
    sample = draw_sample(corpus, encoder, random)
    synthetic = synthesise(corpus, encoder, sample, method.synthetic_views, random)
    corpus.progress.stage("Tuning and calibrating")
    space_taught_by = partial(fit_space, sample, synthetic, method.inner_weight, method.real_weight)
    space = space_taught_by(np.ones(len(sample.views), bool))
    model = AutoModel(
        space=space,
        patch_space=_patch_space(corpus, encoder, sample, synthetic),
        store_axes=_store_axes(space, sample, synthetic),
        recipe=FOR_RETAKES if sample.is_retake.mean() >= 0.5 else FOR_POSED,
        handicap=measure_handicap(sample, space),
    )

    # Each half of the products is tried in a space that the other half has taught.
    trials, kept = plan_trials(sample, synthetic, corpus.store)
    half_of = {
        view.product: number % 2 for view, number in zip(sample.views, sample.products, strict=True)
    }
    # A close-up would be another pass through the encoder for many of them.
    cheap, outcomes = method.changed({"close_up_lead": 0}), list[Outcome]()
    for half in (0, 1):
        taught = replace(model, space=space_taught_by(sample.products % 2 != half))
        segment = cheap.segment(taught, Corpus(sample.views, corpus.store))
        whole = Index(cheap, taught, [segment], Layout([segment.members]), corpus.store)
        reduced = whole.with_views(np.array([view.id for view in kept]))
        outcomes += [
            run_trial(trial, whole, reduced) for trial in trials if half_of[trial.product] == half
        ]
    share = len(half_of) / len({view.product for view in corpus.views})
    return replace(model, calibration=_calibration(outcomes, share), quality=_quality(outcomes))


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


def _store_axes(space: Space, sample: Sample, synthetic: Synthetic) -> Array:
    rows = sample.rows[:: 1 + len(sample.views) // STORE_SAMPLE]
    return principal_axes(space(np.vstack([rows, joined(synthetic.strangers)])), STORE_WIDTH)[1]


def _calibration(outcomes: list[Outcome], share: float) -> Calibration:
    alike = [outcome for outcome in outcomes if outcome.trial.is_like_a_query] or outcomes
    if not alike:
        return Calibration(np.ones((3, 1)), np.ones(1), share)
    present = np.array([outcome.present.score for outcome in alike])
    absent = np.array([[answer.score for answer in outcome.absent] for outcome in alike])
    absent = np.maximum(absent, SIBLING * present[:, None])
    absent *= np.where([outcome.trial.from_studio for outcome in alike], REALISM, 1)[:, None]
    present *= np.where([outcome.trial.is_real for outcome in alike], 1, REALISM)
    return Calibration(np.sort(absent.T), np.sort(present), share)


def _quality(outcomes: list[Outcome]) -> Quality:
    confused = Counter(
        tuple(sorted((outcome.trial.product, outcome.present.hits[0].product)))
        for outcome in outcomes
        if not outcome.is_right
    )
    return Quality(
        is_right=np.array([outcome.is_right for outcome in outcomes], bool),
        is_real=np.array([outcome.trial.is_real for outcome in outcomes], bool),
        confused=np.array([pair for pair, _ in confused.most_common(MOST_CONFUSED)], int).reshape(
            -1, 2
        ),
    )
