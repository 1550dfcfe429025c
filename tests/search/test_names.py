from itertools import permutations

import huggingface_hub
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.corpus import Name
from search.encoders.checkpoint import find_tokenizer
from search.errors import InputError
from search.evidence import names

EVEN = np.zeros(2)
# Two products' pictures. The axes are "orange", "satsuma" and "a heap of things".
PICTURES = np.array([[0.16, 0.12, 0], [0.12, 0.16, 1]])
HEAP_OF_ORANGES = np.array([0.15, 0.12, 1])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (Name("Granny-Smith", "Fruit/Apple"), "Granny Smith, Apple"),
        (Name(" hex_bolt  M6\n", "Hardware > Nuts & Bolts"), "hex bolt M6, Nuts & Bolts"),
        (Name("牛乳"), "牛乳"),
    ],
)
def test_wording(name, text):
    assert names.wording(name) == text


def test_the_name_that_fits_the_photos_gains():
    orange, satsuma = names.name_scores(HEAP_OF_ORANGES, PICTURES, np.eye(3)[:2], EVEN)
    assert (orange, satsuma) == pytest.approx((0.015, -0.015))


@pytest.mark.parametrize(
    "vectors",
    [np.eye(3)[[1, 0]], np.eye(3)[[0, 0]], np.eye(3)[:2] * [[1], [0]]],
    ids=["swapped", "equal", "one fits nothing"],
)
def test_names_that_the_pictures_do_not_bear_out_count_for_nothing(vectors):
    assert not names.name_scores(HEAP_OF_ORANGES, PICTURES, vectors, EVEN).any()


@given(st.integers(0, 9999).map(np.random.default_rng), st.integers(2, 5))
def test_scores_equal_the_naive_ones(random, count):
    photos, pictures = random.normal(size=8), random.normal(size=(count, 8))
    texts, cosines = (pictures + random.normal(size=(count, 8))) / 300, random.random(count) / 8
    expected, running = np.zeros(count), np.exp(cosines / names.SOFTNESS)
    for a, b in permutations(range(count), 2):
        ours, theirs, asked = np.array([pictures[a], pictures[b], photos]) @ (texts[a] - texts[b])
        if (gap := ours - theirs) > 0:
            line = np.median([0, theirs + names.MARGIN * gap, ours - names.MARGIN * gap])
            trust = min(1, gap / names.CLEAR_GAP) * max(0, 1 - abs(line) / names.MAX_BIAS)
            expected[a] += trust * (asked - line) * running[b] / running.sum()
    found = names.name_scores(photos, pictures, texts, cosines)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_failed_download_of_the_tokenizer_is_an_error_and_is_tried_again(monkeypatch, tmp_path):
    outcomes = [OSError("no route"), str(tmp_path / "tokenizer.model")]

    def download(*_):
        if isinstance(outcome := outcomes.pop(0), OSError):
            raise outcome
        return outcome

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(InputError, match=r"maker/model .* tokenizer\.model .* failed"):
        find_tokenizer("maker/model")
    assert find_tokenizer("maker/model") == tmp_path / "tokenizer.model"
