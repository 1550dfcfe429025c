"""The layout's array arithmetic, beside loops."""

from hashlib import sha256

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from search.arrays import positions_in, take_rows
from search.corpus import View
from search.encoders.encoder import TransformerFeatures
from search.pipeline.layout import Layout, Members
from search.records import Record

# By each view's id, its product and its picture.
VIEWS = st.dictionaries(st.integers(0, 30), st.tuples(*[st.integers(0, 5)] * 2), min_size=1)


@given(VIEWS, st.data())
def test_a_layout_has_the_live_views_and_knows_their_twins(views, data):
    def some(values, **limits):
        return data.draw(st.lists(st.sampled_from(sorted(values)), unique=True, **limits))

    def digest(view):
        return sha256(b"%d" % views[view][1]).hexdigest()

    views = {view: pair for pair, view in {pair: view for view, pair in views.items()}.items()}
    segments = [list(views), some(views, min_size=1)]
    live, living = some(views, min_size=1), some(range(6))
    members = [Members.of([View(n, views[n][0], digest(n)) for n in ids]) for ids in segments]
    layout = Layout(members, np.array(live), np.array(living))

    pictured = {views[view][0] for view in live}
    kept = sorted(
        (product, view)
        for view, (product, _) in views.items()
        if view in live or product in set(living) - pictured
    )
    owners = layout.products[layout.slot_of_view]
    assert list(zip(owners, layout.views, strict=True)) == kept
    described = [view for ids in segments for view in ids]
    last_row = {view: row for row, view in enumerate(described)}
    assert layout.rows.tolist() == [last_row[view] for _, view in kept]

    pictures = {product: {digest(n) for other, n in kept if other == product} for product in owners}
    for entry, (product, view) in enumerate(kept):
        assert layout.picture(entry) == digest(view)
        assert layout.entries(np.array([99, view])).tolist() == [entry]
        twins = {other for other in pictures if digest(view) in pictures[other]}
        assert sorted(owners[layout.twins(entry)]) == sorted(twins | {product})


@given(st.lists(st.integers(1, 4), min_size=1), st.lists(st.integers(0, 20)))
def test_rows_are_taken_and_found_as_in_one_array(sizes, wanted):
    whole = np.arange(2 * sum(sizes)).reshape(-1, 2)
    rows = np.array(wanted, int) % len(whole)
    assert np.array_equal(take_rows(np.split(whole, np.cumsum(sizes)[:-1]), rows), whole[rows])
    found = positions_in(whole[:, 0], np.array(wanted, int))
    assert found.tolist() == [row for row, value in enumerate(whole[:, 0]) if value in wanted]


def test_features_are_the_same_whether_fresh_cached_or_cached_by_format_1():
    random = np.random.default_rng(0)
    tokens = random.normal(0, 32, (196, 256)).round().clip(-127, 127).astype(np.int8)
    embedding, inner = random.normal(0, 0.04, (2, 768)).astype(np.float32)
    exact = TransformerFeatures(embedding, tokens, inner, True)
    fresh = exact.rounded()
    assert np.square(fresh.tokens - tokens.astype(float)).mean() < 0.013 * 32**2
    assert sum(array.nbytes for array in fresh.to_arrays().values()) < 28_200
    for arrays in (fresh.to_arrays(), Record.to_arrays(exact)):
        cached = TransformerFeatures.from_arrays(arrays)
        for name in ("embedding", "tokens", "inner", "is_studio"):
            assert np.array_equal(getattr(cached, name), getattr(fresh, name))
