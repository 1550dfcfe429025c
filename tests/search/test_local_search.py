from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from search.corpus import Corpus
from search.fusion import Fusion
from search.images import Photo, decode, to_jpeg
from search.imaging import generated
from search.local.keypoints import root_sift, sift
from search.local.method import AVP
from search.local.verification import box, for_matching, is_plausible, project
from search.methods import get_method
from search.pipeline.index import Index
from search.pipeline.layout import Layout
from tests.helpers import photo, query
from tests.search import naive

LOCAL = ["bow", "svt", "bop", "avp"]
CORPUS = Corpus.of(
    [[photo(product, shot) for shot in range(1 + product % 2)] for product in range(5)]
)
BLANK = Photo("blank.jpg", to_jpeg(Image.new("RGB", (300, 200), "white")))


@cache
def built(name):
    small = {"branching": 200, "verify": True} if name == "bow" else {}
    return get_method(name, **small).build(CORPUS)


@cache
def encoded(name, product):
    return built(name).encode(query(product, 2))


def naive_distance(name, left, right):
    if name == "svt":
        left, right = ({k: w / sum(one.values()) for k, w in one.items()} for one in (left, right))
    pairs = [(left.get(key, 0), right.get(key, 0)) for key in left | right]
    shared = sum(map(min, pairs))
    return {
        "bow": 1 - shared / sum(map(max, pairs)),
        "svt": sum(abs(a - b) for a, b in pairs) / 2,
        "bop": 1 / (1 + shared),
    }[name]


def naive_early(fusion, histograms):
    columns = {key: [one.get(key, 0) for one in histograms] for key in set().union(*histograms)}
    return {
        key: max(ws) if fusion == "ef-max" else sum(ws) / len(ws) for key, ws in columns.items()
    }


@pytest.mark.parametrize("name", ["bow", "svt", "bop"])
def test_every_fusion_of_histograms_equals_the_naive_one(name):
    method, fitted = (
        built(name).method.changed({"verify": False, "phrase_threshold": 0}),
        built(name).fitted,
    )
    halves = [Corpus(views, CORPUS.store) for views in (CORPUS.views[:2], CORPUS.views[2:])]
    segments = [method.segment(fitted, half) for half in halves]
    live = [view for view in CORPUS.views if view.id != 4]
    layout = Layout([one.members for one in segments], np.array([view.id for view in live]))
    index = Index(method, fitted, segments, layout, CORPUS.store)

    def histogram(features):
        counts = Counter(method.terms(fitted, features).tolist())
        return {key: n * (fitted.idf[key] if name == "svt" else 1) for key, n in counts.items()}

    asked = [histogram(one) for one in method.extractor().extract(query(3, 2))]
    held = [histogram(one) for one in Corpus(live, CORPUS.store).features(method.extractor())]
    for fusion in Fusion:
        for hit in index.rank(encoded(name, 3), fusion).hits:
            own = [one for view, one in zip(live, held, strict=True) if view.product == hit.product]
            if fusion.is_early:
                expected = naive_distance(
                    name, naive_early(fusion, asked), naive_early(fusion, own)
                )
            else:
                expected = naive.late(
                    fusion, [[naive_distance(name, a, b) for b in own] for a in asked]
                )
            assert hit.distance == pytest.approx(expected, abs=1e-6), fusion


@pytest.mark.parametrize("name", LOCAL)
def test_the_right_product_comes_first_with_its_outline(name):
    hits = built(name).rank(encoded(name, 2)).hits
    assert (hits[0].product, len(hits)) == (2, 5)
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
    assert hits[0].matches.inliers > 20
    assert np.abs(hits[0].matches.outline.mean(axis=0) - 0.5).max() < 0.15


def test_unconfirmed_products_follow_in_their_first_stage_order():
    def order(**settings):
        hits = built("avp").with_settings(settings).rank(encoded("avp", 2)).hits
        return [hit.product for hit in hits], sum(hit.matches is not None for hit in hits)

    first_stage, confirmed = order(verify=False)
    assert confirmed == 0
    assert order(min_inliers=60) == ([2, *(one for one in first_stage if one != 2)], 1)


def test_a_filter_applies_before_verification():
    index = built("bop").with_settings({"verify_top": 1})
    hits = index.rank(replace(encoded("bop", 2), among=np.array([0, 4]))).hits
    assert sorted(hit.product for hit in hits) == [0, 4]


@pytest.mark.parametrize("name", LOCAL)
def test_textureless_photos_get_an_ordinary_answer(name):
    sliver = Photo("sliver.jpg", to_jpeg(generated.package(1).resize((900, 2))))
    for index in (built(name), get_method(name).build(Corpus.of([[BLANK], [sliver]]))):
        photos = index.encode([BLANK, sliver])
        for fusion in Fusion:
            hits = index.rank(photos, fusion).hits
            assert len(hits) == len(index.layout)
            assert all(hit.matches is None and np.isfinite(hit.distance) for hit in hits)


@pytest.mark.parametrize(
    ("homography", "expected"),
    [
        ([[0, -2, 5], [2, 0, 9], [0, 0, 1]], True),
        ([[-1, 0, 0], [0, 1, 0], [0, 0, 1]], False),
        ([[1, 0, 0], [0, 0.1, 0], [0, 0, 1]], False),
        ([[1, 0, 0], [0, 1, 0], [-0.02, 0, 1]], False),
    ],
    ids=["turned", "mirrored", "flattened", "folded"],
)
def test_degenerate_fits_are_rejected(homography, expected):
    assert (
        is_plausible(np.array(homography, float), box(np.array([[0, 0], [100, 100]]))) is expected
    )


@pytest.mark.real
@pytest.mark.parametrize("scene", ["boat", "graf", "leuven"])
def test_verification_recovers_the_true_homography(data, scene):
    def keypoints(name, number):
        image = decode(Photo.from_path(data / f"homography/{name}/img{number}.jpg"))
        frames, descriptors = sift(np.asarray(image.convert("L")), 2000)
        return for_matching(frames, root_sift(descriptors))

    view = keypoints(scene, 1)
    for number in (2, 3):
        fit = AVP.verifier(keypoints(scene, number), view)
        truth = np.loadtxt(data / f"homography/{scene}/H1to{number}p")
        misses = project(fit.homography, fit.view_points) - project(truth, fit.view_points)
        assert len(misses) > 100
        assert np.linalg.norm(misses, axis=1).mean() < 3
    assert AVP.verifier(keypoints("boat" if scene != "boat" else "graf", 2), view) is None
