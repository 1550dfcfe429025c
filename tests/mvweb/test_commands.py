import json

import numpy as np
import pytest
import zxingcpp
from django.core.management import CommandError

from mvweb.management import large_catalog, qr
from mvweb.models import ApiToken, Catalog, Job
from mvweb.services.experiments import query_lists
from mvweb.services.imports import demo
from tests.helpers import photo, query, saved, shop, write, zipped


def test_search_prints_the_documented_object(mvweb, catalog, tmp_path):
    photos = saved(tmp_path, query(5))
    answer = json.loads(mvweb("search", "--catalog", "shop", "--json", "--top", 3, *photos))
    assert list(answer)[:3] == ["query", "verdict", "results"]
    assert [len(answer["results"]), answer["results"][0]["category"]] == [3, "c1"]
    assert answer["results"][0]["product"] == "p5"
    assert "p5" in mvweb("search", "--catalog", "shop", *photos).splitlines()[1]


def test_a_bad_photo_in_a_query_set_costs_only_its_own_query(catalog, tmp_path, capsys):
    from django.core.management import call_command

    saved(tmp_path, query(2))
    write(tmp_path, {"q.csv": "query,image\nlost,gone.jpg\nfine,2-100.jpg"})
    with pytest.raises(CommandError, match=r"Query lost: gone\.jpg: No such file"):
        call_command("search", "--catalog=shop", "--json", f"--queries={tmp_path}/q.csv")
    assert json.loads(capsys.readouterr().out)["query"] == "fine"


def test_bad_files_are_listed_and_the_rest_are_imported(mvweb, tmp_path):
    bad = {"c0/p0/empty.jpg": b"", "c0/p0/cut.jpg": photo(0).data[:2000], "c0/junk/a.jpg": b"hi"}
    source = write(tmp_path, {"shop.zip": zipped(shop(range(2)) | bad)}) / "shop.zip"
    output = mvweb("ingest", source, "--catalog", "shop")
    for cause in ("empty.jpg: the file is empty", "cut.jpg: the image is trunc", "a.jpg: not an"):
        assert cause in output
    assert "New products: 2. New pictures: 4." in output
    assert "New pictures: 0. Already there: 4." in mvweb("ingest", source, "--catalog", "shop")


def test_a_source_without_pictures_fails_and_leaves_no_catalogue(mvweb, tmp_path):
    with pytest.raises(CommandError, match="no usable pictures"):
        mvweb("ingest", write(tmp_path, {"a/1.jpg": b"text"}), "--catalog", "shop")
    assert not Catalog.objects.exists()


def test_only_new_pictures_are_encoded(mvweb, catalog, tmp_path):
    mvweb("ingest", write(tmp_path / "shop", shop([12], views=1)), "--catalog", "shop")
    assert "Pictures encoded for auto: 1\n" in Job.objects.first().log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["search", "--catalog=nope", "a.jpg"],
            r"No catalogue is named 'nope' \(there are: shop\)",
        ),
        (["search", "--catalog=shop"], "either photos or --queries"),
        (["search", "--catalog=shop", "--method=x", "a.jpg"], "Unknown method"),
        (["search", "--catalog=shop", "--fusion=x", "a.jpg"], "Unknown fusion"),
        (["search", "--catalog=shop", "--top=0", "a.jpg"], "top must be"),
        (["index", "--catalog=shop", "--method=siglip2", "--set=verfy=no"], "Unknown setting"),
        (["remove", "--catalog=shop", "p1", "nope"], "no product 'nope'"),
        (["ingest", "/no/such/place", "--catalog=shop"], "no such file or folder"),
    ],
)
def test_mistakes_name_their_cause_and_change_nothing(mvweb, catalog, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        mvweb(*arguments)
    assert catalog.products.count() == 12


def test_an_emptied_catalogue_says_so(mvweb, catalog, tmp_path):
    mvweb("remove", "--catalog", "shop", *[f"p{n}" for n in range(12)])
    with pytest.raises(CommandError, match="shop is empty"):
        mvweb("search", "--catalog", "shop", *saved(tmp_path, query(1)))


def test_tokens_are_stored_hashed(mvweb):
    token = mvweb("token", "create", "till").strip()
    assert token not in str(ApiToken.objects.values().get())
    assert "till" in mvweb("token", "list")
    mvweb("token", "revoke", "till")
    assert not ApiToken.objects.exists()


def test_the_demo_goes_on_with_generated_products_when_the_download_fails(
    mvweb, monkeypatch, tmp_path
):
    monkeypatch.setattr(demo, "GROCERY_URL", (tmp_path / "missing.zip").as_uri())
    mvweb("demo")
    catalog = Catalog.objects.get(name="generated-demo")
    assert all("Generated" in product.name for product in catalog.products.all())
    of_one, of_several, words = query_lists.samples(catalog)
    assert (len(of_one), len(of_several), words) == (5, 1, ["generated"])
    assert [one.name for one in query_lists.with_answers()] == ["Sample queries"]


def test_the_demo_reads_the_downloaded_archive(mvweb, monkeypatch, tmp_path):
    files = {
        "classes.csv": "name,id,coarse,id,studio,text\nRed-Apple,0,Apple,0,/s.jpg,/s.txt",
        "train.txt": "train/a.jpg, 0, 0",
        "test.txt": "test/a.jpg, 0, 0",
        **{name: photo(0, n).data for n, name in enumerate(["s.jpg", "train/a.jpg", "test/a.jpg"])},
    }
    write(tmp_path, {"a.zip": zipped({f"repo/dataset/{name}": files[name] for name in files})})
    monkeypatch.setattr(demo, "GROCERY_URL", (tmp_path / "a.zip").as_uri())
    monkeypatch.setattr(demo, "cache_folder", lambda: tmp_path)
    mvweb("demo")
    [product] = Catalog.objects.get(name="grocery").products.all()
    assert (product.name, product.views.count()) == ("Red Apple", 2)


def test_the_models_have_their_migrations(mvweb):
    assert "No changes" in mvweb("makemigrations", "--check", "--dry-run")


def test_a_catalogue_that_the_benchmark_has_filled_still_answers(mvweb, catalog, tmp_path):
    large_catalog.fill("shop", 150)
    assert catalog.indexes.get().stored_rows == {"views": 24 + 750, "means": 12 + 150}
    photos = saved(tmp_path, query(5))
    assert " p5 " in mvweb("search", "--catalog=shop", *photos).splitlines()[1]


def test_the_terminals_qr_code_can_be_scanned():
    lines = qr.drawn("http://shop.test:8000/").replace(qr.RESET, "").split("\n")
    rows = [line.removeprefix(qr.BLACK_ON_WHITE) for line in lines]
    is_light = [[one not in dark for one in row] for row in rows for dark in ("▀█", "▄█")]
    [code] = zxingcpp.read_barcodes(np.kron(is_light, np.full((5, 5), 255)).astype(np.uint8))
    assert code.text == "http://shop.test:8000/"
