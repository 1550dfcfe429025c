"""Fits the weights of the verdict to labelled photos.

Each of three folds leaves every third product out of a catalogue. A query is asked once with its
product absent, and once with it present.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from search.arrays import Array
from search.auto.fitting.calibration import reading_of
from search.auto.method import Auto
from search.auto.signals import Reading, Signals
from search.auto.weights import Logistic, Weights
from search.corpus import Corpus, Name, Progress, View
from search.errors import InputError
from search.features import MemoryStore
from search.images import Photo
from search.metrics import prior_weights
from search.pipeline.candidates import candidates
from search.pipeline.index import Index
from search.pipeline.query import Query
from search.sources.catalog import read_path
from search.sources.files import File, local_file
from search.sources.queries import read_answered_queries

FOLDS = 3
# It pulls the weights of the standardised signals towards zero.
PENALTY = 0.002


@dataclass(frozen=True)
class DataSet:
    corpus: Corpus
    # Each product's key, by its id.
    keys: Sequence[str]
    # The right product's key, and the photos, which the corpus's store has.
    queries: Sequence[tuple[str, Sequence[str]]]


class Example(NamedTuple):
    is_absent: bool
    # The signals, as the weights take them.
    signals: Array
    gaps: Array
    # The position of the right product, or of its twin, among the gaps. None if it is not there.
    right: int | None


class FileStore(MemoryStore):
    """Keeps features in memory, and reads each picture from its file when it is needed."""

    def __init__(self) -> None:
        super().__init__([])
        self._files: dict[str, File] = {}

    def add(self, file: File) -> str:
        self._files[digest := file.read().digest] = file
        return digest

    def photo(self, picture: str) -> Photo:
        return self._files[picture].read()


def read_set(source: Path, queries: Path, store: FileStore, progress: Progress) -> DataSet:
    ids, views = dict[str, int](), dict[tuple[int, str], Name]()
    for entry in read_path(source).entries:
        if not isinstance(entry.file, File):
            raise InputError(
                f"{source}: its pictures must be files, and {entry.file.label} is a link"
            )
        product = ids.setdefault(entry.product, len(ids))
        views[product, store.add(entry.file)] = Name(entry.name or entry.product, entry.category)
    asked = [
        (query.product, [store.add(file) for _, file in query.photos])
        for query in read_answered_queries(local_file(queries))
        if query.product in ids
    ]
    if len({key for key, _ in asked}) < FOLDS:
        raise InputError(f"{queries}: it needs queries for at least {FOLDS} products of {source}")
    listed = [View(number, *pair, name) for number, (pair, name) in enumerate(views.items())]
    return DataSet(Corpus(listed, store, progress), list(ids), asked)


def folds(data: DataSet, method: Auto) -> Iterator[tuple[Index, list[tuple[Query, int | None]]]]:
    """Each fold's index, and its queries with the id of the right product unless it is absent."""
    fold_of = {key: position % FOLDS for position, key in enumerate(sorted(data.keys))}
    ids = {key: product for product, key in enumerate(data.keys)}
    for fold in range(FOLDS):
        views = [view for view in data.corpus.views if fold_of[data.keys[view.product]] != fold]
        queries = [
            (Query(tuple(pictures), data.corpus.store), None if fold_of[key] == fold else ids[key])
            for key, pictures in data.queries
            if fold_of.get(key) in (fold, (fold + 1) % FOLDS)
        ]
        yield method.build(replace(data.corpus, views=views)), queries


def examples(data: DataSet, method: Auto) -> list[Example]:
    found = []
    for index, queries in folds(data, method.changed({"keypoints": "always"})):
        data.corpus.progress.stage("Searching", len(queries))
        for query, product in queries:
            for framed in _framings(index, query):
                reading = reading_of(index, framed)
                assert reading is not None
                right = _position(index, reading, product)
                found.append(
                    Example(product is None, np.array(reading.signals), reading.gaps, right)
                )
            data.corpus.progress.advance()
    return found


def fit_weights(groups: Mapping[str, Sequence[Sequence[Example]]]) -> Weights:
    """By weighted logistic regression. A group has sets whose photos come from one source.

    A group of n sets counts for the square root of n, since those are far from independent.
    """
    sets = [(some, len(group) ** -0.5) for group in groups.values() for some in group]
    weights = np.concatenate(
        [share * prior_weights(np.array([case.is_absent for case in some])) for some, share in sets]
    )
    everything = [example for some, _ in sets for example in some]
    signals = np.array([example.signals for example in everything])
    is_right = np.array([example.right == 0 for example in everything])
    is_clear_cut = is_right | np.array([example.is_absent for example in everything])
    return Weights(
        right=_regression(signals, is_right, weights),
        present=_regression(signals[is_clear_cut], is_right[is_clear_cut], weights[is_clear_cut]),
        temperature=round(_temperature(everything, weights), 3),
    )


def _regression(signals: Array, is_right: Array, weights: Array) -> Logistic:
    weights = weights / weights.sum()
    mean = weights @ signals
    spread = np.sqrt(weights @ (signals - mean) ** 2) + 1e-9
    columns = np.column_stack([np.ones(len(signals)), (signals - mean) / spread])

    def loss(beta: Array) -> tuple[float, Array]:
        log_odds, penalised = columns @ beta, np.append(0, beta[1:])
        value = weights @ (np.logaddexp(0, log_odds) - is_right * log_odds)
        gradient = columns.T @ (weights * (expit(log_odds) - is_right))
        return value + PENALTY * penalised @ penalised, gradient + 2 * PENALTY * penalised

    beta = minimize(loss, np.zeros(columns.shape[1]), jac=True).x
    slopes = beta[1:] / spread
    values = {
        "intercept": beta[0] - slopes @ mean,
        **dict(zip(Signals._fields, slopes, strict=True)),
    }
    return Logistic(**{name: round(float(value), 3) for name, value in values.items()})


def _framings(index: Index, query: Query) -> list[Query]:
    """The whole photos, and for a query of one, also the box that a closer look would try."""
    if len(query) > 1 or not (detector := index.stages.detector()):
        return [query]
    subject = candidates(index, detector, index.look(query, index.stages.fusion, 1), 0)[:1]
    return [query, *(query.within(0, found.frame) for found in subject if found.gain > 0)]


def _position(index: Index, reading: Reading, product: int | None) -> int | None:
    if product is None:
        return None
    twins = index.layout.twins_of_product(product)
    # Without vector stores, every product is scored, so a place is a slot.
    return next((position for position, place in enumerate(reading.places) if place in twins), None)


def _temperature(everything: Sequence[Example], weights: Array) -> float:
    """The one that best tells which of the best products is right, where one of them is."""
    known = [
        (case, weight)
        for case, weight in zip(everything, weights, strict=True)
        if case.right is not None
    ]

    def loss(temperature: float) -> float:
        return -sum(
            weight * log_softmax(-case.gaps / temperature)[case.right] for case, weight in known
        )

    return float(minimize_scalar(loss, bounds=(0.005, 0.2), options={"xatol": 1e-3}).x)
