import csv
from dataclasses import replace
from itertools import combinations
from unittest.mock import MagicMock, Mock

import numpy as np
import pytest
from hypothesis import given
from PIL import Image, ImageOps
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from evaluation import verdict as fitting
from search.arrays import unit
from search.auto.fitting import sample as sampling
from search.auto.fitting.calibration import reading_of
from search.auto.signals import Reading, Signals, residuals
from search.auto.verdict import (
    NO_TRIALS,
    UNCALIBRATED,
    AutoJudge,
    Calibration,
    Thresholds,
    exceeded_by,
    shared_out,
)
from search.auto.weights import Logistic, Weights
from search.corpus import Corpus
from search.errors import InputError
from search.evidence import keypoints
from search.images import Photo, to_jpeg
from search.imaging import generated
from search.methods import get_method
from search.metrics import prior_weights, reliability
from search.pipeline.query import Query
from tests.helpers import as_photo, photo, query
from tests.search.test_auto import built, randoms


def logistic(**weights):
    return Logistic(**dict.fromkeys(Logistic.model_fields, 0) | weights)


BY_LEAD = Weights(right=logistic(lead=1), present=logistic(lead=1, intercept=1), temperature=0.04)


def trials(leads):
    return np.column_stack([leads, np.zeros((len(leads), len(Signals._fields) - 1))])


@pytest.mark.parametrize("share", [0.5, 0.1, 0.01])
def test_the_threshold_lets_the_stated_share_through(share):
    values = np.random.default_rng(0).logistic(size=(2, 50_000))
    assert (values[1] > exceeded_by(values[0], share)).mean() == pytest.approx(share, rel=0.25)


def test_a_match_needs_high_odds_and_more_than_the_absent_trials_reach():
    def bar(leads, rate=0.1, photos=1, is_plain=False, products=20):
        several, plain = trials(np.add(leads, 1)), trials(np.add(leads, 3))
        calibration = Calibration(trials(leads), several, plain, NO_TRIALS, products=10**6)
        return Thresholds(calibration, BY_LEAD, rate).match_log_odds(photos, is_plain, products)

    low, high = np.linspace(-5, 0, 101), np.linspace(0, 5, 101)
    assert expit(bar(low)) == pytest.approx(0.9)
    assert bar(low, products=1) == pytest.approx(np.log(27))
    assert bar(high, rate=0.4) == pytest.approx(3, abs=0.01)
    assert bar(high, rate=0.4, photos=3) == pytest.approx(4, abs=0.01)
    # The top 30% start at 6.5, and their mean excess of 0.75 counts 1.25 / 1000 times.
    assert bar(high, is_plain=True) == pytest.approx(6.5 + 0.75 * 1.25 / 1000)
    assert bar(high, rate=0.01) > 5


@pytest.mark.parametrize(
    ("present", "log_odds", "presence", "gap", "has_matches", "verdict"),
    [
        (-9, -1, -0.4, 1, False, "none"),
        (-9, -1, -0.2, 1, False, "uncertain"),
        # Where present products do better in the trials, the same odds mean absence.
        (0, -1, 0.9, 1, False, "none"),
        (0, -1, 1.1, 1, False, "uncertain"),
        (9, -1, 1.6, 1, False, "uncertain"),
        (0, -1, 0, 1, True, "uncertain"),
        (0, -1, -0.6, 1, True, "none"),
        # The first product is likelier than not, or two together are very likely.
        (9, 0.1, 0, 1, False, "uncertain"),
        (9, -0.2, 0, 0, False, "uncertain"),
    ],
)
def test_none_goes_by_the_odds_of_presence(present, log_odds, presence, gap, has_matches, verdict):
    signals = Signals(*trials([presence - 1])[0])
    reader = Mock(read=lambda *_: Reading(signals, [0, 1], np.array([0, gap]), cosine=0.5))
    weights = BY_LEAD.model_copy(update={"right": logistic(intercept=log_odds)})
    calibration = replace(UNCALIBRATED, present=trials([present]))
    judge = AutoJudge(reader, Thresholds(calibration, weights, 0.1), Mock())
    photos = MagicMock(__len__=lambda _: 1, features=lambda _: [])
    rivals = MagicMock(__len__=lambda _: 2, matches=lambda _: has_matches)
    assert judge.judge(photos, rivals).verdict == verdict


def test_probabilities_follow_the_gaps_and_never_add_up_to_over_one():
    assert shared_out(0.2, np.log([1, 2, 4])) == pytest.approx([0.2, 0.1, 0.05])
    assert shared_out(0.7, np.log([1, 2, 4])) == pytest.approx([0.7, 0.2, 0.1])


@given(randoms)
def test_noise_leaves_no_residual_and_a_sibling_does(random):
    traits = unit(random.normal(size=(8, 4000)))
    products = unit(np.array([traits[0] + traits[n] + traits[n % 5 + 1] for n in range(1, 6)]))
    poor_photo = unit(products[0] + 2 * unit(random.normal(size=4000)))
    sibling = unit(traits[0] + traits[1] + traits[4])
    assert sibling @ products[0] > poor_photo @ products[0]
    assert np.abs(residuals(products @ poor_photo, products)).max() < 0.07
    assert np.abs(residuals(products @ sibling, products)).max() > 0.3


def test_the_fit_agrees_with_scikit_learn_and_is_calibrated(monkeypatch):
    monkeypatch.setattr(fitting, "PENALTY", 0)
    random = np.random.default_rng(0)
    signals = random.normal(size=(20_000, len(Signals._fields)))
    is_right = random.random(len(signals)) < expit(signals @ [1, -2, 0.5, 0, -1, 0, 0] + 1)
    is_absent = ~is_right & (random.random(len(signals)) < expit(-2 * signals[:, -1]))
    examples = [
        fitting.Example(absent, row, np.array([0, 0.1]), None if absent else int(not right))
        for row, right, absent in zip(signals, is_right, is_absent, strict=True)
    ]
    weights, shares = fitting.fit_weights({"all": [examples]}), prior_weights(is_absent)
    for model, rows in ((weights.right, slice(None)), (weights.present, is_right | is_absent)):
        expected = LogisticRegression(alpha=0).fit(signals[rows], is_right[rows], shares[rows])
        np.testing.assert_allclose(
            model.log_odds(signals), expected.decision_function(signals), atol=0.02
        )
    assert weights.present.likeness > 0.5 > weights.right.likeness
    said, right, _ = reliability(expit(weights.right.log_odds(signals)), is_right, is_absent)
    np.testing.assert_allclose(said, right, atol=0.02)


def test_reliability_gives_absent_products_a_tenth_of_the_weight():
    confidences, is_absent = np.array([0.1, 0.9, 0.9, 1.0]), np.array([True, True, False, False])
    said, right, counts = reliability(confidences, ~is_absent, is_absent)
    assert [said[0], *right, *counts] == pytest.approx([0.1, 0, 0.9 / 0.95, 1, 3])


def test_keypoints_are_looked_at_only_when_unsure_and_only_real_matches_count(tiny, monkeypatch):
    index, verified, verify = built(tiny, 9, 3), [], keypoints._verified
    monkeypatch.setattr(keypoints, "_verified", lambda *given: verified.append(1) or verify(*given))
    sure = index.rank(index.encode(query(4)))
    assert (sure.verdict, sure.hits[0].matches, verified) == ("match", None, [])

    always = index.with_settings({"keypoints": "always"})
    confirmed = always.rank(index.encode(query(4)))
    assert confirmed.hits[0].matches.inliers >= 10
    assert confirmed.confidence > sure.confidence == sure.hits[0].probability
    assert sum(hit.probability for hit in confirmed.hits) <= 1 + 1e-9
    noise = np.random.default_rng(0).integers(0, 255, (300, 300, 3), np.uint8)
    stranger = always.rank(index.encode([Photo("", to_jpeg(Image.fromarray(noise)))]))
    assert not any(hit.matches for hit in stranger.hits)


def test_keypoints_that_match_in_other_colours_count_against(tiny):
    index = built(tiny, 9, 3).with_settings({"keypoints": "always"})
    pixels, among = np.asarray(generated.snapshot(4, 100)), np.array([4])
    # The colours are turned about the grey that keypoints see.
    luma, *chroma = Image.fromarray(pixels).convert("YCbCr").split()
    recoloured = Image.merge("YCbCr", [luma, *map(ImageOps.invert, chroma)]).convert("RGB")
    same, other = (
        reading_of(index, Query.of([as_photo(image)], among)).signals.coverage
        for image in (Image.fromarray(pixels), recoloured)
    )
    assert other < 0 < same


def test_trials_find_their_rivals_beyond_the_sample(tiny, monkeypatch):
    def near_copy(product):
        return Photo("", to_jpeg(generated.snapshot(product, 0), quality=60))

    # Each product has a sibling that looks the same, and the sample has few of those.
    corpus = Corpus.of([*([photo(n)] for n in range(20)), *([near_copy(n)] for n in range(20))])
    monkeypatch.setattr(sampling, "MAX_VIEWS", 6)
    index = get_method("auto", checkpoint=tiny, detector="none", synthetic_views=24).build(corpus)
    absent = [replace(index.encode(query(n, 1)), absent=np.array([n])) for n in range(20)]
    answers = [index.rank(search) for search in absent]
    assert sum(answer.hits[0].product == 20 + n for n, answer in enumerate(answers)) >= 18
    assert sum(answer.verdict == "match" for answer in answers) <= 4


def on_white(number):
    return ImageOps.expand(generated.package(number), 60, "white")


def test_twins_change_neither_the_space_nor_the_trials(tiny):
    method = get_method("auto", checkpoint=tiny, detector="none", synthetic_views=24)
    products = [[as_photo(on_white(number))] for number in range(8)]
    alone, with_twins = (
        method.fit(Corpus.of(products + [products[3]] * twins)).to_arrays() for twins in (0, 70)
    )
    assert len(alone["calibration.plain"]) == 8
    np.testing.assert_equal(with_twins, alone)


def test_a_picture_that_variants_share_is_tried_once(tiny):
    method = get_method("auto", checkpoint=tiny, detector="none", synthetic_views=0)
    pictures = [as_photo(on_white(number)) for number in range(9)]
    variants = list(combinations(pictures, 2))
    assert len(method.fit(Corpus.of(variants)).calibration.plain) == len(pictures) - 1


def test_a_file_that_holds_no_weights_is_refused(tiny, tmp_path):
    index = built(tiny, 2, 1).with_settings({"verdict_weights": str(tmp_path / "lost.json")})
    with pytest.raises(InputError, match=r"lost\.json: not a file of weights"):
        index.rank(index.encode(query(0)))


@pytest.mark.real
def test_things_that_resemble_nothing_in_the_catalogue_get_no_match(data):
    def first_pictures(manifest):
        with (data / manifest).open() as file:
            images = {row["product"]: row["image"] for row in csv.DictReader(file)}
        return [[Photo.from_path(data / image)] for image in images.values()]

    cartons = Corpus.of(first_pictures("cartons-studio.csv"))
    index = get_method("auto", synthetic_views=48).build(cartons)

    def share_of_none(manifest):
        answers = [index.rank(index.encode(photos)) for photos in first_pictures(manifest)]
        return np.mean([answer.verdict == "none" for answer in answers])

    assert share_of_none("objects-queries.csv") > 0.9
    assert share_of_none("cartons-queries-1.csv") < 0.1
