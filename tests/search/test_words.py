import csv
from dataclasses import replace

import numpy as np
import pytest

from search.arrays import unit
from search.corpus import Corpus, Name, View
from search.fusion import Fusion
from search.identifiers.register import Identity, Register
from search.images import Photo
from search.methods import get_method
from search.pipeline.layout import Layout, Members
from search.pipeline.query import Query
from search.pipeline.similar import similar
from search.words import meanings
from search.words.lexicon import Lexicon, Wording
from search.words.ranking import by_photos_and_words, by_words
from search.words.summaries import Summaries
from tests.helpers import photo

PRODUCTS = [
    ("ab-1", "Lemon yoghurt", [], ["Dairy"]),
    ("AB-1", "Lemon", [], ["Fruit"]),
    ("B7", "Bearing 6205-2RS", ["0012345678905"], []),
    ("B8", "Bearing 6205 open", ["B7"], []),
    ("500.210.76", "Crème brûlée dishes", [], ["Kitchen", "Blue"]),
    ("C1", "全脂牛奶", [], []),
]
LEXICON = Lexicon(Wording(number, *product) for number, product in enumerate(PRODUCTS))
NO_WORDS, EVERYTHING = Lexicon([]), Query.of([])


def typed(text, query=EVERYTHING):
    return [PRODUCTS[hit.product][0] for hit in by_words(None, LEXICON, text, query, 10).hits]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("ab-1", "ab-1"),
        ("AB-1", "AB-1"),
        ("B7", "B7"),
        ("50021076", "500.210.76"),
        ("012345678905", "B7"),
        ("62052rs", "B7"),
        ("6205 2RS", "B7"),
        ("lemon", "AB-1"),
        ("lemons dairy", "ab-1"),
        ("CREME BRULEE", "500.210.76"),
        ("blue dish", "500.210.76"),
        ("牛奶", "C1"),
    ],
)
def test_the_most_exact_product_comes_first(text, first):
    assert typed(text)[0] == first


def test_words_that_no_product_has_find_nothing_and_filters_hold():
    assert by_words(None, LEXICON, "piano", EVERYTHING, 10).doubt == "words"
    assert typed("piano") == typed("?!") == []
    assert typed("bearing", Query((), None, absent=np.array([2]))) == ["B8"]
    assert typed("AB-1", Query((), None, among=np.array([0, 5]))) == ["ab-1"]


@pytest.mark.parametrize("seed", range(3))
def test_meanings_equal_a_loop_and_the_shortlist_keeps_the_best(seed):
    random = np.random.default_rng(seed)
    products = np.repeat(np.arange(600), random.integers(1, 4, 600))
    centres, names = unit(random.normal(size=(2, 600, 32)).astype(np.float32))
    pictures = unit(centres[products] + random.normal(0, 0.03, (len(products), 32))).astype(
        np.float16
    )
    members = Members.of([View(n, int(one), f"{n + 1:04x}" * 16) for n, one in enumerate(products)])
    layout = Layout([members])
    register = Register({n: Identity("x", "named") for n in range(600)})
    fitted = meanings.Meanings(None, layout, register, [pictures], [names[products]])
    vector, allowed = unit(random.normal(size=32)).astype(np.float32), np.arange(0, 600, 2)

    fits = fitted.fits(vector, allowed)
    naive = [
        max(pictures[products == n].astype(float) @ vector)
        + meanings.NAME_WEIGHT * names[n] @ vector
        for n in allowed
    ]
    assert np.ptp(fits.scores - naive) < 1e-4
    assert (products[fits.views] == allowed).all()
    # They are made before the best product has all its views, and before the second one exists.
    summaries, (second, best) = Summaries(), allowed[np.argsort(naive)[-2:]]
    lacking = [np.flatnonzero(products == best)[0], *np.flatnonzero(products == second)]
    earlier = replace(fitted, layout=Layout([members], np.delete(members.views, lacking)))
    summaries.shortlist(earlier, vector, earlier.layout.slots(), 40)
    for kept, most in ((Summaries(), 40), (summaries, 42)):
        shortlist = set(kept.shortlist(fitted, vector, allowed, 40))
        assert set(allowed[np.argsort(naive)[-10:]]) <= shortlist <= set(allowed)
        assert len(shortlist) == most


def test_similar_products_are_ordered_by_their_mean_vectors(tiny):
    corpus = Corpus.of([[photo(product, shot) for shot in (0, 1)] for product in range(8)])
    index = get_method("siglip2").changed({"checkpoint": tiny}).build(corpus)
    means = unit(index.contents[0].vectors.reshape(8, 2, -1).sum(axis=1))
    answer = similar(index, 3, EVERYTHING, 5)
    assert [hit.product for hit in answer.hits] == np.argsort(-means @ means[3])[1:6].tolist()
    assert (answer.verdict, answer.fusion) == (None, Fusion.EF_AVG)


@pytest.fixture(scope="module")
def clothes(data):
    """Four styles in three colours each, by their files' names."""
    with (data / "colours-catalog.csv").open() as file:
        paths = [row["image"] for row in csv.DictReader(file)][:12]
    names = [path.removeprefix("apparel/").removesuffix("_main.jpg") for path in paths]
    pictures = [[Photo.from_path(data / path)] for path in paths]
    return names, pictures, Corpus.of(pictures, [Name("1")] * len(paths))


@pytest.mark.real
def test_words_find_pictures_in_any_language_and_choose_a_photos_variant(clothes):
    names, pictures, corpus = clothes
    method = get_method("auto").changed({"synthetic_views": 0, "detector": "none"})
    index = method.build(corpus)

    def first(answer):
        return names[answer.hits[0].product]

    for text in ("purple hoodie", "sweat à capuche violet", "Kapuzenpullover in Lila"):
        answer = by_words(index, NO_WORDS, text, EVERYTHING, 3)
        assert (first(answer), answer.doubt) == ("mh02-purple", None)
    assert by_words(index, NO_WORDS, "grand piano", EVERYTHING, 3).doubt == "words"
    asked = Query.of(pictures[names.index("mh02-black")])
    assert first(by_photos_and_words(index, NO_WORDS, "purple", asked, 3)) == "mh02-purple"
