import json

import pytest
from django.utils import html

from search.errors import InputError
from tests.helpers import photo, query, saved, uploads
from tests.mvweb.shop import ODD_NAMES, keys, queued_feedback, search, words


def test_filters(parts):
    def found(*where):
        return set(keys(search(parts, query(1), where=where)))

    assert found(("category", "odd")) == found(("Category", "Odd > Names")) == set(ODD_NAMES)
    assert found(("size", "m7"), ("size", "M8"), ("category", "Screws")) == {"S-7", "S-8"}
    assert found(("words", "ÉCROU s-19")) == {"S-19"}
    assert found(("words", "%")) == found(("size", "M99")) == set()
    with pytest.raises(InputError, match="No product has the attribute 'sise'"):
        found(("sise", "M7"))


def test_odd_names_stay_text(parts, mvweb, admin_client, tmp_path):
    photos = saved(tmp_path, query(1, 1))
    for name in ODD_NAMES:
        output = mvweb("search", "--catalog=parts", "--json", f"--where=size={name}", *photos)
        assert [one["product"] for one in json.loads(output)["results"]] == [name]
        form = {"catalog": "parts", "attribute": "size", "value": name}
        for page in (
            admin_client.post("/search/", form | {"photos": uploads(query(1, 1))}),
            admin_client.get("/catalogs/parts/", {"q": name}),
            admin_client.get("/search/"),
        ):
            assert html.escape(name) in page.text
            assert "<b>x" not in page.text


def test_a_filter_that_hides_a_good_match_or_everything_says_so(
    parts, admin_client, mvweb, tmp_path
):
    def answer(condition):
        options = [
            "--catalog=parts",
            "--json",
            f"--where={condition}",
            *saved(tmp_path, [photo(7)]),
        ]
        told = json.loads(mvweb("search", *options))
        form = {
            "catalog": "parts",
            "photos": uploads([photo(7)]),
            "words": condition.partition("=")[2],
        }
        return (
            told["verdict"],
            told["doubt"],
            told["hidden"],
            words(admin_client.post("/search/", form)),
        )

    assert answer("words=tea")[:3] == ("match", None, None)
    *hiding, page = answer("words=odd")
    assert (hiding, "This looks like Tea" in page) == (["none", "filter", "tea"], True)
    *empty, page = answer("words=nothing")
    assert (empty, "No product passes" in page) == (["none", "filter", "tea"], True)
    assert queued_feedback() == []
