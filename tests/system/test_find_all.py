import json

import pytest

from tests.helpers import as_photo, counter, saved, shop, write

pytestmark = pytest.mark.real


def test_the_command_the_api_and_the_evaluation_agree(with_real_networks, tmp_path):
    mvweb, (table, boxes) = with_real_networks, counter([3, 7, 3, 5], columns=2)
    mvweb.run("ingest", write(tmp_path / "shop", shop(range(10), views=1)), "--catalog=shop")
    [file] = saved(tmp_path, [photo := as_photo(table)])
    # The last packet is listed as another product.
    rows = [
        f"q,p{product},{','.join(map(str, box))},{file.name}"
        for product, box in zip([3, 7, 3, 1], boxes, strict=True)
    ]
    write(tmp_path, {"q.csv": "\n".join(["query,product,left,top,right,bottom,image", *rows])})
    asked = ("--catalog=shop", "--all", "--queries", tmp_path / "q.csv")

    answer = json.loads(mvweb.run("search", *asked, "--json"))
    assert [thing["results"][0]["product"] for thing in answer["objects"]] == [
        "p3",
        "p7",
        "p3",
        "p5",
    ]
    assert "2 x p3" in mvweb.run("search", *asked)
    scores = json.loads(mvweb.run("evaluate", *asked, "--json"))
    assert (scores["right"], scores["f1"]) == (3, 0.75)

    token = mvweb.run("token", "create", "till").strip()
    with mvweb.serve() as server:
        assert server.search(token, "shop", [photo], all="true", query="q") == answer
        right_half = server.search(token, "shop", [photo], all="true", crop="0.5,0,1,1")
    found = [thing["box"] for thing in right_half["objects"]]
    assert found == [pytest.approx(box, abs=0.03) for box in boxes[1::2]]
