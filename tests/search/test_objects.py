from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from evaluation.objects import ObjectTally
from search import images
from search.corpus import Corpus, Progress
from search.encoders import detector
from search.errors import InputError
from search.evidence.trimming import TrimmedPictures
from search.features import MemoryStore
from search.imaging import generated
from search.imaging.crops import Box, overlaps
from search.methods import get_method
from search.pipeline.find_all import find_all, in_reading_order
from tests.helpers import as_photo, counter, photo, query


def test_repeats_groups_parts_and_faint_boxes_are_no_objects():
    scored = {
        (0.1, 0.1, 0.4, 0.5): 0.5,
        (0.6, 0.1, 0.9, 0.5): 0.4,
        (0.12, 0.1, 0.4, 0.52): 0.45,
        (0.05, 0.05, 0.95, 0.55): 0.55,
        (0.15, 0.2, 0.3, 0.3): 0.3,
        (0.1, 0.7, 0.3, 0.9): 0.1,
    }
    found = detector.distinct_objects(np.array(list(scored)), np.array(list(scored.values())))
    assert found.boxes == list(scored)[:2]
    assert detector.distinct_objects(np.array(list(scored)), np.zeros(6)).boxes == []


def test_objects_are_numbered_row_by_row():
    rows = [Box(0.1, 0.15, 0.3, 0.4), Box(0.6, 0.1, 0.9, 0.4), Box(0, 0.5, 0.2, 0.9)]
    assert in_reading_order(rows[::-1]) == rows


def test_an_object_is_right_once_and_only_in_its_place():
    left, right, tally = Box(0, 0, 0.4, 1), Box(0.5, 0, 1, 1), ObjectTally()
    tally.add([("a", left), ("a", left), ("a", right)], [("a", left), ("b", right)])
    tally.add([("a", Box(0, 0, 0.19, 1))], [("a", left)])
    assert tally.rates == pytest.approx({"precision": 1 / 4, "recall": 1 / 3, "f1": 2 / 7})


def test_only_a_wide_plain_margin_is_trimmed():
    studio = Image.new("RGB", (1000, 800), "white")
    studio.paste(generated.package(1), (100, 200))
    photos = [as_photo(studio), as_photo(generated.package(1))]
    trimmed = TrimmedPictures(MemoryStore(photos))
    assert trimmed.box(photos[0].digest) == pytest.approx((0.09, 0.23, 0.37, 0.69), abs=0.01)
    assert trimmed.box(photos[1].digest) == Box()


def test_a_search_decodes_its_photo_once(tiny, monkeypatch):
    method = get_method("auto", checkpoint=tiny, detector="none", synthetic_views=24)
    index = method.build(Corpus.of([[photo(1, 0)], [photo(1, 1)], [photo(2)]]))
    opened, open_photo = [], images._opened
    monkeypatch.setattr(
        images, "_opened", lambda file: opened.append(file.name) or open_photo(file)
    )
    large = as_photo(generated.snapshot(1, 5).resize((4000, 3000)))
    answer = index.with_settings({"keypoints": "always"}).rank(index.encode([large]))
    assert answer.hits[0].matches
    assert opened.count(large.name) == 1


def test_a_missing_detector_is_named_and_never_fetched_by_a_search(tiny, tmp_path, monkeypatch):
    method = get_method("auto", checkpoint=tiny, detector="none", synthetic_views=24)
    index = method.build(Corpus.of([[photo(1)], [photo(2)]]))
    index = index.with_settings({"detector": "nobody/nothing"})
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("downloaded"))
    assert index.rank(index.encode(query(7, 1))).regions == ()
    with pytest.raises(InputError, match="needs the detector"):
        find_all(index, index.encode(query(1, 1)), None, 1)
    with pytest.raises(InputError, match=r"needs the files config\.json"):
        detector.fetch_detector(str(tmp_path), Progress())


@cache
def shop():
    corpus = Corpus.of([[photo(product)] for product in range(12)])
    return get_method("auto", synthetic_views=48).build(corpus)


@pytest.mark.real
def test_find_all_names_each_object_and_the_unknown_one():
    table, boxes = counter([3, 7, 3, 40], columns=2)
    found = find_all(shop(), shop().encode([as_photo(table)]), None, 1)
    assert (
        overlaps(np.array([thing.box for thing in found]), np.array(boxes)).diagonal().min() > 0.8
    )
    assert [thing.answer.hits[0].product for thing in found[:3]] == [3, 7, 3]
    assert [thing.answer.verdict == "match" for thing in found] == [True, True, True, False]


@pytest.mark.real
def test_no_object_and_too_many_get_a_bounded_answer():
    blank = as_photo(Image.new("RGB", (800, 600), "grey"))
    found = find_all(shop(), shop().encode([blank]), None, 1)
    assert all(thing.answer.verdict == "none" for thing in found)
    crowd = as_photo(counter(list(range(12)) * 5, columns=10)[0])
    assert len(find_all(shop(), shop().encode([crowd]), None, 1)) == detector.MOST_OBJECTS


@pytest.mark.real
def test_a_small_product_is_found_and_a_sure_search_looks_for_none(monkeypatch):
    table = Image.new("RGB", (2000, 1500), (205, 190, 165))
    table.paste(generated.package(5), (1500, 200))
    search = shop().encode([as_photo(table)])
    answer = shop().rank(search)
    assert (answer.hits[0].product, answer.verdict) == (5, "match")
    assert answer.regions[0].is_searched
    assert answer.regions[0].box == pytest.approx((0.75, 0.13, 0.88, 0.36), abs=0.03)
    assert shop().rank(replace(search, is_framed=True)).regions == ()

    monkeypatch.setattr(detector.Detector, "extract", lambda *_: pytest.fail("looked"))
    sure = shop().rank(shop().encode(query(5)))
    assert (sure.verdict, sure.read) == ("match", ())


@pytest.mark.real
def test_several_products_are_offered():
    answer = shop().rank(shop().encode([as_photo(counter([2, 9, 6], columns=3)[0])]))
    assert (answer.verdict, answer.doubt) == ("uncertain", "several")
    assert {region.hit.product for region in answer.regions} == {2, 9, 6}
    assert answer.confidence < 0.5
