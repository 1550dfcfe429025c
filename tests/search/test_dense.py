import numpy as np
import pytest

from search.arrays import unit
from search.corpus import Corpus
from search.errors import InputError
from search.fusion import Fusion
from search.layout import Layout
from search.methods import get_method
from search.stores.exact import ExactStore
from tests.helpers import photo, query
from tests.search import naive

random = np.random.default_rng(1)
CENTRES = random.normal(size=(150, 24))
# Product 0 has hundreds of views, which could fill a shortlist by themselves.
PRODUCTS = random.permutation(np.concatenate([np.zeros(300, int), np.arange(450) // 3]))
VECTORS = unit(CENTRES[PRODUCTS] + random.normal(0, 0.3, (750, 24))).astype(np.float32)
PHOTOS = list(unit(CENTRES[0] + random.normal(0, 0.3, (3, 24))).astype(np.float32))
SEGMENTS = [
    {"views": rows + 1000, "products": PRODUCTS[rows], "vectors": VECTORS[rows]}
    for rows in np.split(np.arange(750), [600])
]


def opened(live=None, with_stores=True):
    method = get_method("siglip2", shortlist=30)
    index = method.open({}, SEGMENTS, Layout(SEGMENTS, live))
    if with_stores:
        for kind, rows in method.open({}, SEGMENTS, Layout(SEGMENTS)).vector_rows().items():
            index.stores[kind] = ExactStore()
            index.stores[kind].upsert(*rows)
    return index


def products(ranking):
    return [hit.product for hit in ranking.hits]


@pytest.mark.parametrize("with_stores", [False, True])
@pytest.mark.parametrize("fusion", Fusion)
def test_hits_are_products_with_exact_distances(fusion, with_stores):
    hits = opened(with_stores=with_stores).rank(PHOTOS, fusion, 5).hits
    exact = [naive.distance(fusion, PHOTOS, VECTORS[one == PRODUCTS]) for one in range(150)]
    assert [hit.product for hit in hits] == np.argsort(exact)[:5].tolist()
    for hit in hits:
        assert hit.distance == pytest.approx(exact[hit.product], abs=1e-4)
        closeness = np.where(hit.product == PRODUCTS, (VECTORS @ np.stack(PHOTOS).T).max(1), -9)
        assert hit.best_view == 1000 + closeness.argmax()


def test_removed_views_never_return():
    index = opened(live=1000 + np.flatnonzero(PRODUCTS != 0))
    found = products(index.rank(PHOTOS, Fusion.LF_MIN, 10))
    assert found == products(opened().rank(PHOTOS, Fusion.LF_MIN, 11))[1:]


@pytest.mark.parametrize("among", [[7, 90, 149], range(100, 150), []])
def test_a_filter_gives_the_best_of_those_that_pass(among):
    everything = products(opened(with_stores=False).rank(PHOTOS, k=150))
    found = products(opened().rank(PHOTOS, among=np.array(among)))
    assert found == [product for product in everything if product in among][:10]


def test_the_library_searches_without_django(tiny):
    corpus = Corpus.of([[photo(product, shot) for shot in range(2)] for product in range(8)])
    index = get_method("siglip2", checkpoint=tiny).build(corpus)
    assert [index.rank(index.encode(query(n))).hits[0].product for n in range(8)] == list(range(8))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"shortlst": 5}, "Unknown setting 'shortlst'"), ({"shortlist": "x"}, "shortlist=x")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        get_method("siglip2", **settings)


def test_only_query_time_settings_change_without_a_new_index():
    assert opened().with_settings({"shortlist": "7"}).method.shortlist == 7
    with pytest.raises(InputError, match="renormalise needs a new index"):
        opened().with_settings({"renormalise": "false"})
