"""Print as evidence, with texts in place of the network that reads them."""

import json

import pytest

from search.corpus import Corpus
from search.encoders.print_reader import Print
from search.evidence.shared_print import SharedPrint
from search.images import Photo, to_jpeg
from search.imaging import generated
from search.methods import get_method


class NameReader:
    """A photo's name is its one line, and a small letter is one that is hardly legible."""

    key, record = "name", Print

    def extract(self, photos):
        return [Print(json.dumps([self._line(photo.name)])) for photo in photos]

    def _line(self, text):
        return text, [0.3 if letter.islower() else 1 for letter in text], 0.5, 0.5


@pytest.mark.parametrize(
    ("on_sibling", "is_told_apart"),
    [("SUMMERncLK", False), ("SUMMERNCLK", True), ("WINTERcrEAM", True)],
)
def test_a_word_counts_against_a_sibling_unless_its_picture_may_have_it_too(
    tiny, on_sibling, is_told_apart
):
    def printed(text, quality):
        return Photo(text, to_jpeg(generated.snapshot(1, 0), quality))

    method = get_method("auto", checkpoint=tiny, detector="none", synthetic_views=24)
    index = method.build(Corpus.of([[printed("SUMMERMILK", 90)], [printed(on_sibling, 91)]]))
    query = index.encode([printed("SUMMERMILK", 92)])
    rivals = index.with_settings({"read_print": False}).rivals(query, index.stages.fusion, 1)
    gains = SharedPrint(NameReader(), weight=1).weigh(query, rivals).gains
    by_product = dict(zip(rivals.layout.products[rivals.slots], gains, strict=True))
    assert (by_product[0] > 0, by_product[1]) == (is_told_apart, 0)
