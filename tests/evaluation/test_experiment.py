import numpy as np
import pytest

from evaluation.experiment import Experiment
from evaluation.queries import Label, Query, fingerprint, held_out_queries, remarks
from search.corpus import Corpus, Name
from search.encoders.encoder import Encoder
from search.errors import InputError
from search.features import MemoryStore
from search.methods import get_method
from tests.helpers import photo, query

VIEWS = [[photo(product, shot) for shot in range(1 + product)] for product in range(7)]
CORPUS = Corpus.of(VIEWS)
LABELS = {product: Label(f"p{product}", f"c{product % 2}") for product in range(7)}


def asking(product, shown=None):
    photos = query(product if shown is None else shown)
    return Query(f"q{product}", f"p{product}", "c0", [one.digest for one in photos], "q.csv, row 2")


def test_held_out_views_leave_the_catalogue_and_follow_the_seed():
    kept, queries = held_out_queries(CORPUS.views, LABELS, seed=1)
    assert [len(one.pictures) for one in queries] == [1, 1, 2, 2, 3, 3]
    assert len(kept) == 28 - 12
    assert not remarks(queries, kept, LABELS, "product")
    prints = {
        fingerprint(*held_out_queries(CORPUS.views, LABELS, seed)[::-1], LABELS)
        for seed in (1, 1, 2)
    }
    assert len(prints) == 2


def test_a_rename_changes_the_fingerprint():
    renamed = [view._replace(name=Name("Lime")) for view in CORPUS.views]
    assert fingerprint([], renamed, LABELS) != fingerprint([], CORPUS.views, LABELS)


def test_leaks_and_unknown_products_are_reported_by_row():
    leaked = Query("q", "p1", "", [VIEWS[1][0].digest], "q.csv, row 5")
    absent, leak = remarks([asking(30), leaked], CORPUS.views, LABELS, "product")
    assert absent.startswith("q.csv, row 2: the catalogue has no product 'p30'")
    assert leak.startswith("q.csv, row 5: its photo is also in the catalogue")
    with pytest.raises(InputError, match=r"row 2.*no query has a right answer"):
        remarks([asking(30)], CORPUS.views, LABELS, "product")


def test_each_photo_is_encoded_once_and_baselines_average_over_photos(tiny, monkeypatch):
    method = get_method("siglip2", checkpoint=tiny)
    index, first_views = method.build(CORPUS), method.build(Corpus.of([own[:1] for own in VIEWS]))
    queries = [*map(asking, range(5)), asking(5, shown=6), asking(30)]
    photos = [one for product in (0, 1, 2, 3, 4, 6, 30) for one in query(product)]
    seen, pixels = [], Encoder.pixels
    monkeypatch.setattr(Encoder, "pixels", lambda self, one: seen.append(one) or pixels(self, one))

    runs = Experiment(queries, LABELS, MemoryStore(photos)).run("siglip2", index)
    assert [photo.digest for photo in seen] == [photo.digest for photo in photos]
    runs = {run.summary.fusion: run.summary for run in runs}
    assert (len(runs), runs["ef-avg"].queries, runs["ef-avg"].absent_queries) == (10, 6, 1)
    assert runs["ef-avg"].top1 == runs["ef-avg"].top1_by_photos[2] == pytest.approx(5 / 6)
    for name, against in (("single", first_views), ("one-photo", index)):
        ranks = [
            1 + [hit.product for hit in against.rank(index.encode([one])).hits].index(at // 3)
            for at, one in enumerate(photos[:18])
        ]
        assert runs[name].map == pytest.approx(np.mean(1 / np.array(ranks)))
