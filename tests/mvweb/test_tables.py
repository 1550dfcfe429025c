"""A table's columns on the command line and on the page, and tables without pictures."""

import json

import pytest
import zxingcpp
from django.core.management import CommandError

from mvweb.models import Catalog
from search.imaging import generated
from tests.helpers import photo, query, uploads, with_code, write
from tests.mvweb.shop import first_key, held, keys, search, upload, words

PICTURES = {f"{n}.jpg": photo(n).data for n in range(3)}
UNCLEAR = "Lot,Label,Cost,Photo\nA,Tea,1,0.jpg\nB,Nut,2,1.jpg\n"


@pytest.fixture
def ingest(mvweb, tmp_path):
    def run(table, *options):
        source = write(tmp_path, PICTURES | {"a.csv": table}) / "a.csv"
        return mvweb("ingest", source, "--catalog=shop", *options)

    return run


def details():
    return {key: (*product[:3], len(product[3])) for key, product in held().items()}


def test_the_command_asks_and_the_catalogue_remembers(ingest):
    with pytest.raises(CommandError, match=r"could be 'Lot', 'Label'.*--column .key=TITLE"):
        ingest(UNCLEAR)
    with pytest.raises(CommandError, match=r"no column 'Titel'. Its columns are: Lot, Label"):
        ingest(UNCLEAR, "--column=key=Lot", "--column=name=Titel")
    with pytest.raises(CommandError, match="'title' is not a role"):
        ingest(UNCLEAR, "--column=title=Label")
    options = ["--column=key=lot", "--column=name=Label", "--column=ignored=Cost"]
    told = ingest(UNCLEAR, *options, "--dry-run")
    assert "  name        Label: 'Tea', 'Nut'\n" in told
    assert not Catalog.objects.exists()
    assert "these columns are not imported: Cost" in ingest(UNCLEAR, *options)
    ingest(UNCLEAR.replace("Tea", "Chai"), "--sync")
    assert details() == {"A": ("Chai", "", {}, 1), "B": ("Nut", "", {}, 1)}
    ingest(UNCLEAR, "--sync", "--column=name=Cost")
    assert details()["A"] == ("1", "", {"label": "Tea"}, 1)


def test_the_page_asks_shows_and_remembers(mvweb, admin_client, work):
    def press(**form):
        admin_client.post(f"/import/{job.pk}/", form)
        work()
        return admin_client.get(job.get_absolute_url())

    job = upload(admin_client, PICTURES | {"a.csv": UNCLEAR.replace("Tea", "Thé").encode("cp1252")})
    work()
    asked = words(admin_client.get(job.get_absolute_url()))
    assert "Needs your answer a.csv: Which column tells its products apart" in asked
    assert "--column" not in asked
    reply = press(choice="reread", role=["key", "attribute", "attribute", "pictures"])
    for part in (
        "Ready to import",
        "Label Thé · Nut",
        "gives 'Thé'",
        "2.jpg: a.csv does not name it",
    ):
        assert part in words(reply)
    assert reply.text.count("data:image/jpeg") == 2

    # Import with a change that has not been previewed only previews it.
    changed = {"role": ["key", "name", "ignored", "pictures"], "encoding": "cp1251"}
    assert "The first products Thй A 1 picture" in words(press(**changed))
    press(**changed | {"encoding": "cp1252"})
    assert held() == {}
    press(**changed | {"encoding": "cp1252"})
    assert details() == {"A": ("Thé", "", {}, 1), "B": ("Nut", "", {}, 1)}

    job = upload(admin_client, PICTURES | {"b.csv": UNCLEAR})
    work()
    assert "Name Thé → Tea" in words(admin_client.get(job.get_absolute_url()))


def test_paths_on_a_web_site_need_its_address(ingest, pictures, admin_client, work):
    table = "sku,base_image\nA,/a/b/c.jpg\n"
    job = upload(admin_client, {"a.csv": table})
    work()
    admin_client.post(f"/import/{job.pk}/", {"choice": "reread", "base_url": pictures.url})
    work()
    assert "Download their pictures" in words(admin_client.get(job.get_absolute_url()))
    assert not pictures.sent
    assert admin_client.get(f"/import/{job.pk}/cards/0/0.jpg")["Content-Type"] == "image/jpeg"
    assert admin_client.get(f"/import/{job.pk}/cards/0/1.jpg").status_code == 404

    ingest(table, f"--base-url={pictures.url}")
    ingest(table.replace("c.jpg", "d.jpg"))
    assert [path for path, _ in pictures.sent[1:]] == [
        f"/media/catalog/product/a/b/{name}.jpg" for name in "cd"
    ]


def test_a_table_without_pictures_creates_and_corrects(ingest, mvweb, admin_client):
    assert "Products that need a photo: 1." in ingest("sku,name,size\nA,Tea,S\n")
    ingest("sku,image\nA,0.jpg\nB,1.jpg\n")
    before = details()
    ingest("sku,size,price\nA,,2\nB,L,3\nC,,4\n", "--sync")
    assert details() == {
        "A": ("Tea", "", {"price": "2"}, 1),
        "B": ("", "", {"size": "L", "price": "3"}, 1),
        "C": ("", "", {"price": "4"}, 0),
    }
    assert "1 product needs a photo" in words(admin_client.get("/catalogs/shop/"))
    assert admin_client.get("/catalogs/shop/?bare").text.count('class="tile"') == 1
    mvweb("remove", "--catalog=shop", "C")
    mvweb("undo", "--catalog=shop")
    assert details()["C"] == ("", "", {"price": "4"}, 0)
    mvweb("undo", "--catalog=shop")
    assert details() == before


def test_a_sync_whose_pictures_all_fail_changes_nothing(ingest):
    ingest("sku,name,image\nA,Tea,0.jpg\n")
    with pytest.raises(CommandError, match="no usable pictures"):
        ingest("sku,name,image\nA,Chai,gone.jpg\nB,Nut,\n", "--sync", "--yes")
    assert details() == {"A": ("Tea", "", {}, 1)}


def test_a_rounded_barcode_does_not_replace_the_right_one(ingest):
    ingest("sku,ean,image\nA,5012345678900,0.jpg\n")
    told = ingest("sku,ean,image,size\nA,5.01235E+12,0.jpg,S\n", "--sync")
    assert "a spreadsheet has rounded the ean" in told
    assert details()["A"][2] == {"ean": "5012345678900", "size": "S"}


def test_a_table_beside_folders_describes_their_products(mvweb, tmp_path):
    files = {"x/A/1.jpg": photo(1).data, "y/B/1.jpg": photo(2).data}
    write(tmp_path, files | {"list.csv": "SKU,Name,Category\nA,Tea,Hot\nC,Nut,\n"})
    lines = mvweb("ingest", tmp_path, "--catalog=shop", "--dry-run", "--json").splitlines()
    assert [list(json.loads(line).values()) for line in lines] == [
        ["A", "Tea", "Hot", {}, ["x/A/1.jpg"]],
        ["B", "", "y", {}, ["y/B/1.jpg"]],
        ["C", "Nut", "", {}, []],
    ]


def test_a_product_without_pictures_is_found_by_its_code_and_never_by_its_looks(
    ingest, api_of, admin_client
):
    ingest("sku,Barcodes,image\nA,,0.jpg\nB,ean:5012345678900; 96385074,1.jpg\nC,,2.jpg\n")
    api = api_of()
    api.delete(f"/api/v1/catalogs/shop/pictures/{photo(1).digest}?product=B")
    catalog = Catalog.objects.get()
    assert sorted(keys(search(catalog, query(1)))) == ["A", "C"]
    label = with_code("5012345678900", zxingcpp.EAN13, generated.snapshot(50, 0))
    assert first_key([label]) == "B"
    reply = api.post("/api/v1/catalogs/shop/search", {"photos": uploads([label])})
    assert reply.json()["results"][0]["picture"] is None
    page = admin_client.post("/search/", {"catalog": "shop", "photos": uploads([label])})
    assert "no-picture" in page.text


def test_each_of_several_categories_filters(ingest):
    ingest('id,image_link,product_type\nA,0.jpg,"Home > Mugs, Sale > May"\nB,1.jpg,Home\n')
    catalog = Catalog.objects.get()
    for category, expected in {"sale": "A", "Sale > May": "A", "home": "AB"}.items():
        found = search(catalog, query(0), where=[("category", category)])
        assert sorted(keys(found)) == list(expected)


def test_the_api_takes_pictures_by_link(api, pictures):
    pictures.replies["/page"].append((200, {}, b"<html>"))
    links = [f"{pictures.url}/a.jpg", f"//{pictures.host}/b.jpg", f"{pictures.url}/page"]
    address = "/api/v1/catalogs/shop/products"
    reply = api.post(address, {"product": "new", "picture_links": links}).json()
    assert len(held()["new"][3]) == 2
    assert "gives a web page" in reply["left_out"][0]
    for form in ({"picture_links": "/a.jpg"}, {}):
        assert api.post(address, {"product": "other", **form}).status_code == 400
