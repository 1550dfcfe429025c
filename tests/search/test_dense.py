from hashlib import sha256

import numpy as np
import pytest
from django.conf import settings

from search.arrays import unit
from search.corpus import View
from search.dense import Vectors
from search.encoders.encoder import TransformerFeatures
from search.errors import InputError
from search.features import MemoryStore
from search.fusion import Fusion
from search.methods import get_method
from search.pipeline.index import Index
from search.pipeline.layout import Layout, Members
from search.pipeline.method import Segment
from search.pipeline.query import Query
from search.records import Record
from tests.search import naive

random = np.random.default_rng(1)
CENTRES = random.normal(size=(150, 24))
# Product 0 has hundreds of views, which could fill a shortlist by themselves.
PRODUCTS = random.permutation(np.concatenate([np.zeros(300, int), np.arange(450) // 3]))
VECTORS = unit(CENTRES[PRODUCTS] + random.normal(0, 0.3, (750, 24))).astype(np.float32)
PHOTOS = unit(CENTRES[0] + random.normal(0, 0.3, (3, 24))).astype(np.float16).astype(np.float32)
VIEWS = [
    View(1000 + row, int(PRODUCTS[row]), sha256(b"%d" % row).hexdigest()) for row in range(750)
]
SEGMENTS = [
    Segment(Members.of(VIEWS[rows]), Vectors(VECTORS[rows]))
    for rows in (slice(600), slice(600, None))
]


def opened(live=None, stores="exact"):
    method = get_method("siglip2", shortlist=30, checkpoint=settings.MVWEB.encoder)
    layout = Layout([segment.members for segment in SEGMENTS])
    whole = Index(method, Record(), SEGMENTS, layout, MemoryStore([]))
    index = whole if live is None else whole.with_views(live)
    stores = {"none": None, "exact": whole.with_exact_stores().vector_stores, "scan": {}}[stores]
    return index.with_stores(stores)


def asked(among=None):
    store, key = MemoryStore([]), opened().method.extractor().key
    for picture, vector in zip("abc", PHOTOS, strict=True):
        features = TransformerFeatures(vector, np.zeros((1, 2), np.int8), np.zeros(1), False)
        store.remember(picture, key, features.to_arrays())
    return Query(tuple("abc"), store, among)


def products(ranking):
    return [hit.product for hit in ranking.hits]


@pytest.mark.parametrize("stores", ["none", "exact", "scan"])
@pytest.mark.parametrize("fusion", Fusion)
def test_hits_are_products_with_exact_distances(fusion, stores):
    hits = opened(stores=stores).rank(asked(), fusion, 5).hits
    exact = [naive.distance(fusion, PHOTOS, VECTORS[one == PRODUCTS]) for one in range(150)]
    assert [hit.product for hit in hits] == np.argsort(exact)[:5].tolist()
    for hit in hits:
        assert hit.distance == pytest.approx(exact[hit.product], abs=1e-4)
        closeness = np.where(hit.product == PRODUCTS, (VECTORS @ PHOTOS.T).max(1), -9)
        assert hit.best_view == 1000 + closeness.argmax()


def test_removed_views_never_return():
    index = opened(live=1000 + np.flatnonzero(PRODUCTS != 0))
    found = products(index.rank(asked(), Fusion.LF_MIN, 10))
    assert found == products(opened().rank(asked(), Fusion.LF_MIN, 11))[1:]


@pytest.mark.parametrize("among", [[7, 90, 149], range(100, 150), []])
def test_a_filter_gives_the_best_of_those_that_pass(among):
    everything = products(opened(stores="none").rank(asked(), k=150))
    found = products(opened().rank(asked(np.array(among))))
    assert found == [product for product in everything if product in among][:10]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"shortlst": 5}, "Unknown setting 'shortlst'"), ({"shortlist": "x"}, "shortlist=x")],
)
def test_bad_settings_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        get_method("siglip2", **changes)


def test_only_query_time_settings_change_without_a_new_index():
    assert opened().with_settings({"shortlist": "7"}).method.shortlist == 7
    with pytest.raises(InputError, match="renormalise needs a new index"):
        opened().with_settings({"renormalise": "false"})
