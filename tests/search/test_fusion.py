import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.arrays import bounds_of, unit
from search.errors import InputError
from search.fusion import Fusion, fuse_early, fuse_late
from search.pipeline.vectors import ViewVectors
from tests.search import naive

sizes = st.lists(st.integers(1, 5), min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("fusion", "expected"),
    [
        ("lf-min", 1),
        ("lf-avg", (1 + 2 + 4 + 3) / 4),
        ("lf-wavg", (1 + 4 + 16 + 9) / 10),
        ("lf-iwavg", 4 / (1 + 1 / 2 + 1 / 4 + 1 / 3)),
        ("lf-min-avg", (1 + 3) / 2),
        ("lf-min-wavg", (1 + 9) / 4),
    ],
)
def test_late_fusions_on_a_worked_example(fusion, expected):
    distances, both = np.array([[1.0, 2], [4, 3]]), np.array([0, 2])
    assert fuse_late(distances, both, both, Fusion(fusion)).item() == pytest.approx(expected)
    assert fuse_late(distances * 0, both, both, Fusion(fusion)).item() == 0


def test_early_fusions_on_a_worked_example():
    vectors, bounds = np.array([[1.0, 0], [0, 3], [5, 6]]), np.array([0, 2, 3])
    assert fuse_early(vectors, bounds, Fusion.EF_MAX).tolist() == [[1, 3], [5, 6]]
    assert fuse_early(vectors, bounds, Fusion.EF_AVG).tolist() == [[0.5, 1.5], [5, 6]]


@given(sizes, sizes, st.booleans(), st.integers(0, 999))
def test_all_fusions_equal_the_naive_ones(queries, products, renormalise, seed):
    random = np.random.default_rng(seed)
    photos, views = (unit(random.normal(size=(sum(one), 6))) for one in (queries, products))
    queries, products = bounds_of(queries), bounds_of(products)
    fast = ViewVectors(views, products, renormalise)
    for fusion in Fusion:
        asked = np.split(photos, queries[1:-1])
        distances = [fast.to_products(query, fast.to_views(query), fusion) for query in asked]
        expected = [
            [
                naive.distance(fusion, query, product, renormalise)
                for product in np.split(views, products[1:-1])
            ]
            for query in np.split(photos, queries[1:-1])
        ]
        np.testing.assert_allclose(distances, expected, atol=1e-9)


def test_an_unknown_fusion_lists_the_known_ones():
    with pytest.raises(InputError, match="lf-min-avg"):
        Fusion.named("median")
