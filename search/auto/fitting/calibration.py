"""Runs a catalogue's trials through the pipeline, for the verdict and for the quality report."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from search.arrays import Array
from search.auto.fitting.sample import Sample
from search.auto.fitting.trials import Trial, Trials
from search.auto.records import AutoModel, Quality
from search.auto.signals import Reading, Signals
from search.auto.space import Space, joined
from search.auto.verdict import AutoJudge, Calibration
from search.corpus import Corpus, View
from search.encoders.detector import NO_DETECTOR
from search.encoders.encoder import TransformerEncoder
from search.parallel import batched, on_all_cores
from search.pipeline.index import Index
from search.pipeline.layout import Layout
from search.pipeline.query import Query

if TYPE_CHECKING:
    from search.auto.method import Auto

BATCH = 512
NEAREST_VIEWS = 20
SINGLE_PHOTOS = 2
MOST_CONFUSED = 12


class Outcome(NamedTuple):
    trial: Trial
    # The trial's product and its twins, any of which is a right answer.
    twins: frozenset[int]
    first: int


def calibrated(
    method: Auto,
    corpus: Corpus,
    sample: Sample,
    trials: Trials,
    model: AutoModel,
    halves: Sequence[AutoModel],
) -> AutoModel:
    """`halves[n]` is the model as if the products whose number is n modulo 2 had not taught it.

    Those are tried in it, since a space that has learned from their photos would flatter them.
    """
    pairs = zip(sample.views, sample.products.tolist(), strict=True)
    half_of = {view.product: number % 2 for view, number in pairs}
    neighbours = _neighbours_outside(corpus, method.extractor(), model.space, sample, trials)
    searched = Corpus([*sample.views, *neighbours], corpus.store)
    kept = np.array([view.id for view in (*trials.kept, *neighbours)])
    # A close-up, print and objects would each be a pass through a network for many of them.
    quick = {"close_up_lead": 0, "read_print": False, "detector": NO_DETECTOR}
    method = method.changed(quick | {"keypoints": "always"})
    whole = [_index(method, taught, searched) for taught in halves]
    reduced = [index.with_views(kept).with_settings({"keypoints": "never"}) for index in whole]

    def as_absent(trial: Trial) -> Reading | None:
        index = whole[half_of[trial.product]]
        return reading_of(index, replace(trial.query, absent=_twins(index, trial)))

    def as_present(trial: Trial) -> Reading | None:
        return reading_of(reduced[half_of[trial.product]], trial.query.only([0]))

    def outcome(trial: Trial) -> Outcome:
        half = half_of[trial.product]
        first = reduced[half].rank(trial.query, k=1).hits[0].product
        return Outcome(trial, frozenset(_twins(whole[half], trial).tolist()), first)

    def signals(read: Callable[[Trial], Reading | None], some: list[Trial]) -> Array:
        rows = [reading.signals for reading in on_all_cores(read, some) if reading]
        corpus.progress.advance()
        return np.reshape(rows, (-1, len(Signals._fields)))

    singles = [
        replace(trial, query=trial.query.only([photo]))
        for trial in trials.absent
        for photo in range(min(SINGLE_PHOTOS, len(trial.query)))
    ]
    calibration = Calibration(
        one_photo=signals(as_absent, singles),
        several_photos=signals(
            as_absent, [trial for trial in trials.absent if len(trial.query) > 1]
        ),
        plain=signals(as_absent, trials.plain),
        present=signals(as_present, trials.present),
        products=max(1, len({trial.product for trial in trials.absent})),
    )
    quality = _quality(on_all_cores(outcome, trials.present))
    return replace(model, calibration=calibration, quality=quality)


def reading_of(index: Index, query: Query) -> Reading | None:
    """What the verdict of `auto` would go by. None if the query leaves no product to find."""
    judge = index.stages.judge
    assert isinstance(judge, AutoJudge)
    if not len(index.allowed(query)):
        return None
    return judge.reader.read(query, index.rivals(query, index.stages.fusion, 1))


def _twins(index: Index, trial: Trial) -> Array:
    return index.layout.products[index.layout.twins_of_product(trial.product)]


def _index(method: Auto, model: AutoModel, corpus: Corpus) -> Index:
    segment = method.segment(model, corpus)
    layout = Layout([segment.members])
    return Index(method, model, [segment], layout, corpus.store).with_exact_stores()


def _neighbours_outside(
    corpus: Corpus, encoder: TransformerEncoder, space: Space, sample: Sample, trials: Trials
) -> list[View]:
    """The views of those products beyond the sample that come nearest to any trial.

    With them, a trial finds the rivals that it would find in the whole catalogue.
    """
    sampled = {view.product for view in sample.views}
    outside = [view for view in corpus.views if view.product not in sampled]
    asked = [*trials.present, *trials.absent, *trials.plain]
    if not (outside and asked):
        return []
    queries = np.array(
        [space(joined(trial.query.features(encoder))).mean(axis=0) for trial in asked]
    )
    # For each trial, the nearest views so far.
    cosines, products = np.zeros((len(asked), 0)), np.zeros((len(asked), 0), int)
    for views in batched(outside, BATCH):
        vectors = space(joined(Corpus(views, corpus.store).features(encoder)))
        cosines = np.hstack([cosines, queries @ vectors.T])
        products = np.hstack([products, np.tile([view.product for view in views], (len(asked), 1))])
        best = np.argsort(-cosines)[:, :NEAREST_VIEWS]
        cosines, products = (np.take_along_axis(rows, best, 1) for rows in (cosines, products))
    nearest = set(products.ravel().tolist())
    return [view for view in outside if view.product in nearest]


def _quality(outcomes: list[Outcome]) -> Quality:
    confused = Counter(
        tuple(sorted((trial.product, first)))
        for trial, twins, first in outcomes
        if first not in twins
    )
    pairs = [pair for pair, _ in confused.most_common(MOST_CONFUSED)]
    return Quality(
        is_right=np.array([outcome.first in outcome.twins for outcome in outcomes], bool),
        is_real=np.array([outcome.trial.is_real for outcome in outcomes], bool),
        products=len({outcome.twins for outcome in outcomes}),
        confused=np.array(pairs, int).reshape(-1, 2),
    )
