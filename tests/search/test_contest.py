from search.corpus import Corpus
from search.holdout import hold_out
from search.methods import get_method
from search.training.contest import search_scores
from tests.helpers import photo


def scores(encoder, products):
    corpus = Corpus.of(products)
    return search_scores(
        get_method("siglip2", checkpoint=encoder), corpus, hold_out(corpus.views, 0)
    )


def test_held_out_views_are_searched_for_among_the_others(tiny):
    alike = scores(tiny, [[photo(product, shot) for shot in range(3)] for product in range(4)])
    assert alike == {"top1": 1, "reciprocal_rank": 1}
    unrelated = scores(tiny, [[photo(2 * n), photo(2 * n + 1)] for n in range(6)])
    assert unrelated["top1"] < unrelated["reciprocal_rank"] < 0.8


def test_one_picture_for_each_product_is_no_evidence(tiny):
    assert scores(tiny, [[photo(product)] for product in range(6)]) is None
