import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

from evaluation.statistics import interval, paired_difference
from evaluation.tables import as_csv
from search import metrics

# Right answers at ranks 1 and 3; at rank 4; nowhere.
RELEVANT = np.array([[1, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]], bool)


def test_average_precision():
    assert metrics.average_precision(RELEVANT) == pytest.approx([(1 + 2 / 3) / 2, 1 / 4, 0])


def test_avep_divides_by_the_length_of_the_list():
    assert metrics.avep_at(RELEVANT, 3)[0] == pytest.approx([1, 1 / 2, (1 + 2 / 3) / 3])
    assert metrics.avep_at(RELEVANT, 20)[1] == pytest.approx([0, 0, 0, 1 / 4 / 4])


def test_recall_and_rank():
    ranks = metrics.first_right_rank(RELEVANT)
    assert ranks.tolist() == [1, 4, 0]
    assert metrics.recall_at(ranks, 1).tolist() == [1, 0, 0]
    assert metrics.recall_at(ranks, 4).tolist() == [1, 1, 0]
    assert metrics.rank_scores(ranks) == pytest.approx({"top1": 1 / 3, "reciprocal_rank": 1.25 / 3})


def test_the_match_curve():
    present, is_right = np.array([9, 7, 5, 1]), np.array([True, False, True, True])
    false, right = metrics.match_curve(present, is_right, np.array([6, 2]))
    assert (false.tolist(), right.tolist()) == ([0, 0.5, 1], [0.25, 0.5, 0.75])


@given(st.integers(0, 9999))
def test_average_precision_agrees_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    row = random.permutation(np.arange(30) < random.integers(1, 30))
    expected = average_precision_score(row, -np.arange(30))
    assert metrics.average_precision(row[None]) == pytest.approx([expected])


def test_the_interval_of_a_rate_is_near_the_normal_one():
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    assert interval(np.arange(400) < 320) == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.005)


def test_the_paired_test_agrees_with_mcnemars():
    left, right = np.repeat([[1.0, 0], [0, 1], [1, 1]], [14, 6, 80], axis=0).T
    difference = paired_difference(left, right)
    assert difference.mean == pytest.approx(0.08)
    assert difference.p_value == pytest.approx(binomtest(14, 20).pvalue, abs=0.02)
    assert paired_difference(left, left).p_value == 1


def test_text_is_never_a_formula_in_a_spreadsheet():
    rows = [{"a": "=SUM(1)", "b": 'a"b', "c": -1, "d": "蜡烛"}]
    assert as_csv(rows).decode("utf-8-sig").splitlines()[1] == '\'=SUM(1),"a""b",-1,蜡烛'
