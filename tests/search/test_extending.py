"""The two ways to extend the pipeline, as docs/architecture.md shows them."""

import numpy as np

from search.arrays import unit
from search.auto.method import Auto
from search.corpus import Corpus
from search.dense import Embedding
from search.encoders.encoder import Embedded
from search.images import Photo, shrink, to_jpeg
from search.imaging import generated
from search.pipeline.rivals import Evidence, Finding
from tests.helpers import photo, query


class Colours:
    key, record = "colours1", Embedded

    def extract(self, photos):
        pixels = [np.asarray(shrink(photo, 64))[16:48, 16:48].reshape(-1, 3) for photo in photos]
        counts = [np.bincount(rows // 64 @ [16, 4, 1], minlength=64) for rows in pixels]
        return [Embedded(unit(np.sqrt(row, dtype=np.float32))) for row in counts]


class ByColour(Embedding):
    def extractor(self):
        return Colours()


def test_a_new_method():
    index = ByColour().build(Corpus.of([[photo(product)] for product in range(5)]))
    assert [index.rank(index.encode(query(n))).hits[0].product for n in range(5)] == [*range(5)]


class SameShape(Evidence):
    def weigh(self, query, rivals):
        def aspect(store, picture):
            return np.divide(*shrink(store.photo(picture), 64).size)

        pictures = [rivals.nearest_pictures(rival, photo=0)[0] for rival in range(len(rivals))]
        wanted = aspect(query.store, query.pictures[0])
        is_same = np.isclose([aspect(rivals.store, one) for one in pictures], wanted, rtol=0.1)
        return Finding(
            gains=1.0 * is_same, notes=["same shape" * same for same in is_same.tolist()]
        )


class WithShapes(Auto):
    def evidence(self, fitted, contents):
        return [*super().evidence(fitted, contents), SameShape()]


def test_a_new_kind_of_evidence(tiny):
    def pack(width, height):
        return Photo("", to_jpeg(generated.snapshot(1, 0).resize((width, height))))

    corpus = Corpus.of([[pack(200, 400)], [pack(400, 200)], [photo(2)]])
    index = WithShapes(checkpoint=tiny, detector="none").build(corpus)
    for product, size in enumerate([(150, 300), (300, 150)]):
        first, second = index.rank(index.encode([pack(*size)])).hits[:2]
        assert (first.product, first.notes, second.notes) == (product, ("same shape",), ())
