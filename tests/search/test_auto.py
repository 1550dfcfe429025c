from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from search.arrays import unit
from search.auto.fitting import sample as sampling
from search.auto.fitting import synthesis
from search.auto.fitting.looks import looks_of
from search.auto.scorer import _with_noise
from search.corpus import Corpus
from search.encoders.encoder import Encoder
from search.evidence import patches
from search.images import Photo, to_jpeg
from search.methods import get_method
from search.pipeline import rivals
from search.pipeline.scorer import Scores
from search.whitening import Whitening
from tests.helpers import photo, query

randoms = st.integers(0, 9999).map(np.random.default_rng)


@cache
def built(encoder, products, views):
    corpus = Corpus.of([[photo(p, shot) for shot in range(views)] for p in range(products)])
    return get_method("auto", checkpoint=encoder, detector="none").build(corpus)


@pytest.mark.parametrize(("products", "views"), [(1, 1), (2, 1), (2, 4), (9, 1), (9, 3)])
def test_any_shape_of_catalogue_is_searched(tiny, products, views):
    index = built(tiny, products, views)
    for product in range(products):
        ranking = index.rank(index.encode(query(product)))
        assert (ranking.hits[0].product, len(ranking.hits)) == (product, products)
        assert ranking.verdict != "none"
        assert 0 <= ranking.confidence <= 1


def test_a_product_whose_views_differ_is_found_by_any_of_them(tiny):
    corpus = Corpus.of([[photo(3 * product + side) for side in range(3)] for product in range(5)])
    index = get_method("auto", checkpoint=tiny, detector="none").build(corpus)
    found = [index.rank(index.encode(query(side))).hits[0].product for side in range(15)]
    assert np.mean(found == np.arange(15) // 3) > 0.8


def test_present_products_match_and_a_stranger_does_not(tiny):
    index = built(tiny, 9, 3)
    verdicts = [index.rank(index.encode(query(product))).verdict for product in range(9)]
    assert verdicts.count("match") >= 7
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    assert index.rank(index.encode([Photo("", to_jpeg(Image.fromarray(noise)))])).verdict != "match"


def test_fitting_is_bounded_however_large_the_catalogue(tiny, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_VIEWS", 10)
    seen, extract = [], Encoder.extract_pixels
    monkeypatch.setattr(
        Encoder, "extract_pixels", lambda self, some: seen.extend(some) or extract(self, some)
    )
    corpus = Corpus.of([[photo(product)] for product in range(40)])
    get_method("auto", checkpoint=tiny, detector="none", synthetic_views=12).fit(corpus)
    # Beyond the views themselves, which the index needs anyway.
    assert len(seen) - 40 == 12 + synthesis.STRANGERS


def test_a_large_catalogues_sample_holds_the_photos_from_searches(tiny, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_VIEWS", 10)
    corpus = Corpus.of([[photo(product)] for product in range(40)])
    for confirmed in (3, 17, 25):
        views = [view._replace(is_confirmed=view.id == confirmed) for view in corpus.views]
        encoder, random = built(tiny, 1, 1).method.extractor(), np.random.default_rng(0)
        sample = sampling.draw_sample(Corpus(views, corpus.store), encoder, random)
        assert len(sample.views) == 10
        assert views[confirmed] in sample.views


def test_enough_phone_photos_need_no_synthetic_views(tiny, monkeypatch):
    monkeypatch.setattr(synthesis, "ENOUGH_RETAKES", 9)
    monkeypatch.setattr("search.encoders.encoder.plain_backdrop", lambda pixels: None)
    products = [[photo(p, shot) for shot in range(count)] for p, count in enumerate((4, 4, 4, 1))]
    corpus, encoder = (
        Corpus.of(products),
        get_method("auto", checkpoint=tiny, detector="none").extractor(),
    )
    sample = sampling.draw_sample(corpus, encoder, random := np.random.default_rng(0))
    sources = synthesis.synthesise(corpus, encoder, sample, 12, random).sources
    assert {sample.views[row].product for row in sources} == {3}


def test_only_an_unsure_query_costs_another_pass_and_only_one(tiny, monkeypatch):
    index, seen, extract = built(tiny, 9, 3), [], Encoder.extract_pixels
    monkeypatch.setattr(rivals, "REACH", 2)
    monkeypatch.setattr(
        Encoder, "extract_pixels", lambda self, some: seen.extend(some) or extract(self, some)
    )
    encoded, unsure = index.encode(query(4)), index.with_settings({"close_up_lead": 2})
    sure = index.rank(encoded)
    assert len(seen) == 3
    closer, backwards = unsure.rank(encoded).hits, unsure.rank(encoded.only([2, 1, 0])).hits
    assert len(seen) == 4
    assert closer[0].product == 4
    assert closer != sure.hits
    assert [hit.distance for hit in closer] == pytest.approx(
        [hit.distance for hit in backwards], abs=1e-4
    )


@given(randoms, st.integers(2, 5))
def test_rivals_follow_their_scores_and_stay_ahead_of_the_rest(random, count):
    distances, scores = random.uniform(0, 1.4, 12), random.normal(0.5, 0.5, count)
    before = np.argsort(distances)
    first_stage = Scores(np.arange(12), distances, distances[None], np.arange(13))
    finding = rivals.Finding(scores - (1 - distances[before[:count]] ** 2 / 2))
    weighed = rivals.Rivals(None, None, None, None, first_stage, before[:count], (finding,))
    after = np.argsort(weighed.final_distances())
    assert after.tolist() == [*before[np.argsort(-scores)], *before[count:]]


@given(randoms)
def test_a_products_sides_are_different_looks(random):
    sides = np.tile([0, 0, 0, 1, 1, 2], 30) + np.arange(30).repeat(6) * 3
    # Every product's back resembles the other backs more than its own front.
    kinds, own = unit(random.normal(size=(3, 512))), unit(random.normal(size=(90, 512)))
    vectors = kinds[sides % 3] + own[sides] + random.normal(0, 0.01, (180, 512))
    looks = looks_of(vectors, sides // 3, np.zeros(180, bool))
    assert ((looks[:, None] == looks) == (sides[:, None] == sides)).all()


def test_more_noise_lowers_a_cosine_as_predicted():
    thing, noise = np.ones(100_000), np.random.default_rng(0).normal(0, 0.8, 100_000)
    clean, noisy = (np.linalg.norm(unit(thing) - unit(thing + scale * noise)) for scale in (1, 2))
    assert _with_noise(clean, 4) == pytest.approx(noisy, abs=0.01)


@given(randoms, st.integers(2, 30))
def test_whitening_equals_the_inverse_square_root_of_the_covariance(random, count):
    deviations, centre, vectors = (random.normal(size=(n, 8)) for n in (count, 1, 5))
    stress, floor = random.uniform(1, 10, count), np.trace(deviations.T @ deviations) / 8
    values, axes = np.linalg.eigh(deviations.T * stress @ deviations + floor * np.eye(8))
    expected = (vectors - centre) @ axes / np.sqrt(values) @ axes.T
    whitened = Whitening.fit(centre[0], deviations, 8, stress)(vectors)
    np.testing.assert_allclose(unit(whitened), unit(expected), atol=1e-3)


@given(randoms)
def test_patch_matches_equal_the_naive_ones(random):
    view = unit(random.normal(size=(16, 32)))
    ours = unit(view + random.normal(0, 0.6, view.shape))
    cosines = ours @ view.T
    match = {divmod(at, 4): np.array(divmod(row.argmax(), 4)) for at, row in enumerate(cosines)}
    expected = []
    for (y, x), best in zip(match, cosines.max(axis=1), strict=True):
        steps = [
            one for one in ((0, 1), (1, 0), (0, -1), (-1, 0)) if (y + one[0], x + one[1]) in match
        ]
        moves = [(match[y + down, x + right] - match[y, x], (down, right)) for down, right in steps]
        votes = sum(move.any() and np.abs(move - step).max() <= 1 for move, step in moves)
        expected.append((best, best * (0.25 + 0.75 * votes / 4)))
    np.testing.assert_allclose(patches.best_matches(ours, view).T, expected, atol=1e-5)
