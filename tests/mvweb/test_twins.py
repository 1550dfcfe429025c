from tests.helpers import photo, uploads
from tests.mvweb.shop import confirm_and_add, keys, search


def test_twins_come_together_and_none_alone_is_a_match(parts, admin_client):
    found = search(parts, [photo(9)], top=22)
    assert set(keys(found)[:20]) == {f"S-{n}" for n in range(20)}
    assert found.answer.verdict == "uncertain"
    assert found.results[3].differs == {"size": keys(found)[3].replace("S-", "M")}
    assert keys(search(parts, [photo(9)], top=5)) == keys(found)[:5]
    assert search(parts, [photo(9)], where=[("size", "M3")]).answer.verdict == "match"
    page = admin_client.post("/search/", {"catalog": "parts", "photos": uploads([photo(9)])})
    assert "20 products share this picture" in page.text


def test_twins_stay_one_card_when_one_gains_a_confirmed_photo(parts, admin_client, work):
    confirm_and_add("S-3", photo(9, 7), "parts")
    work()
    found = search(parts, [photo(9, 7)], top=20)
    assert set(keys(found)) == {f"S-{n}" for n in range(20)}
    assert (found.answer.verdict, found.answer.doubt) == ("uncertain", "twins")
    assert found.answer.confidence <= 1 / 20
    page = admin_client.post("/search/", {"catalog": "parts", "photos": uploads([photo(9, 7)])})
    assert "<h2>Écrou</h2>" in page.text
