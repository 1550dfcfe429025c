"""Entering, correcting, merging and exporting products by hand, and the health check."""

import base64
import io
import re
import zipfile

import zxingcpp
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import ImageFilter

from mvweb.models import Catalog, Feedback, QueryPhoto, View
from mvweb.services.catalog import contents, edits, exporting, feedback, lifecycle
from mvweb.services.catalog.contents import Details
from mvweb.services.catalog.revisions import Revision, revise
from search.imaging import generated
from search.sources.catalog import read_archive
from tests.helpers import as_photo, photo, query, shop, uploads, with_code, write
from tests.mvweb.shop import confirm_and_add, first_key, held, queued_feedback, upload, words

API = "/api/v1/catalogs/shop"
JSON = {"Accept": "application/json"}


def send(api, method, path, **body):
    return getattr(api, method)(API + path, body, "application/json")


def test_every_correction_through_the_api_can_be_undone(api, catalog, work):
    revise(catalog, "p1", Revision("Nut", attributes={"ean": "96385074", "size": "M6"}))
    revise(catalog, "p2", Revision(attributes={"ean": "55123457", "size": "M8", "bin": "A"}))
    states, changes = [held()], []

    def change(method, path, **body):
        reply = send(api, method, path, **body)
        assert reply.status_code == 200, reply.text
        changes.append(reply.json()["change"])
        states.append(held())
        return states[-1]

    own = [(photo(0, shot).digest, False) for shot in (0, 1)]
    assert change("patch", "/products/p0", cover=own[1][0])["p0"][3] == own[::-1]
    assert change("patch", "/products/p0", attributes={"bin": "B"})["p0"][2] == {"bin": "B"}
    assert "p0" not in change("patch", "/products/p0", product="a/b", name="Tea")
    assert states[-1]["a/b"] == ("Tea", "c0", {"bin": "B"}, own[::-1])
    moved = change("post", f"/pictures/{own[0][0]}/move", product="a/b", to="p3")
    assert (moved["a/b"][3], moved["p3"][3][-1]) == ([own[1]], own[0])
    merged = change("post", "/merge", products=["p2"], into="p1")["p1"]
    assert merged[2] == {"ean": "96385074, 55123457", "size": "M6", "bin": "A", "former sku": "p2"}
    assert len(merged[3]) == 4
    bulk = change("post", "/edit", products=["p4", "p5"], category="Sale")
    assert [key for key, product in bulk.items() if product[1] == "Sale"] == ["p4", "p5"]
    assert len(change("post", "/remove", products=["p6", "p7"])) == 9
    work()
    assert (first_key(query(2)), first_key([photo(0, 1)])) == ("p1", "a/b")

    for number in reversed(changes):
        states.pop()
        assert send(api, "post", f"/changes/{number}/undo").status_code == 200
        assert held() == states[-1]
    assert send(api, "post", f"/changes/{changes[0]}/undo").status_code == 404


def test_refused_corrections_change_nothing(api):
    before = held()
    for method, path, body in [
        ("patch", "/products/p0", {"product": "p1"}),
        ("patch", "/products/p0", {"name": "Tea", "cover": photo(1).digest}),
        ("post", "/merge", {"products": ["p0"], "into": "p0"}),
        ("post", "/merge", {"products": ["p0", "gone"], "into": "p1"}),
        ("post", f"/pictures/{photo(0).digest}/move", {"product": "p0", "to": "p0"}),
        ("post", "/remove", {"products": []}),
    ]:
        assert send(api, method, path, **body).status_code in {400, 404}, body
    assert held() == before


def test_feedback_and_queries_follow_a_new_key_and_return(api, catalog):
    for shot in (100, 101):
        row, _ = feedback.confirm(catalog, "", feedback.copies_to_keep([photo(0, shot)]), "p0")
    feedback.turn_into_query(row, "p0")
    change = send(api, "post", "/merge", products=["p0"], into="p1").json()["change"]
    assert (Feedback.objects.get().product_key, QueryPhoto.objects.get().product) == ("p1", "p1")
    send(api, "post", f"/changes/{change}/undo")
    assert (Feedback.objects.get().product_key, QueryPhoto.objects.get().product) == ("p0", "p0")


def test_an_edit_says_when_a_sync_would_overwrite_it(api, mvweb, tmp_path, admin_client, catalog):
    added = api.post(f"{API}/products", {"product": "new", "pictures": uploads([photo(40)])}).json()
    assert (added["pictures"], added["warning"]) == ([photo(40).digest], None)
    mvweb("ingest", tmp_path / "shop", "--catalog=shop", "--sync")
    assert "next sync" in send(api, "patch", "/products/p0", name="Tea").json()["warning"]
    assert "next sync" in admin_client.get(catalog.products.first().get_absolute_url()).text


def test_a_products_page_edits_it_and_keeps_what_was_typed(catalog, admin_client):
    revise(catalog, "p0", Revision(attributes={"size": "M6", "note": "old"}))
    address = f"/products/{catalog.products.get(key='p0').pk}/edit/"
    revise(catalog, "p0", Revision(attributes={"bin": "added since"}))
    form = {
        "name": "Nut",
        "shown": ["size", "note"],
        "attribute": ["Size", "note"],
        "value": ["M8", ""],
    }
    refused = admin_client.post(address, form | {"key": "p1"})
    assert ("p1 is in use" in refused.text, 'value="Nut"' in refused.text) == (True, True)
    saved = admin_client.post(address, form | {"key": "nut"}, follow=True)
    assert held()["nut"][:3] == ("Nut", "", {"Size": "M8", "bin": "added since"})
    assert "another item number" in words(
        admin_client.post(address, form | {"key": "nut"}, follow=True)
    )

    undo = re.search(r'action="(/changes/\d+/undo/)"', saved.text)[1]
    assert admin_client.post(undo, {"next": saved.request["PATH_INFO"]}).url == "/catalogs/shop/"
    assert held()["p0"][2] == {"size": "M6", "note": "old", "bin": "added since"}


def test_many_products_are_changed_at_once_on_the_page(catalog, admin_client):
    def press(address="", **form):
        return admin_client.post(f"/catalogs/shop/selection/{address}", form, follow=True)

    press("?q=c1", choice="set", field="location", value="B2", everything="on", product="p1")
    assert [key for key, product in held().items() if product[2]] == sorted(
        f"p{n}" for n in range(1, 12, 2)
    )
    assert "Merged them into p0" in words(press(choice="merge", product=["p0", "p2"]))
    assert "has no product" in words(press(choice="merge", product=["p0", "p2"]))
    assert "Removed 2 products" in words(press(choice="remove", product=["p0", "p1"]))
    assert press(choice="labels", product=["p3", "p4"]).text.count("image/svg+xml") == 2


def test_a_printed_label_finds_a_product_whose_key_has_no_digit(mvweb, tmp_path, admin_client):
    mvweb(
        "ingest",
        write(tmp_path, {"tea.jpg": photo(1).data, "nut.jpg": photo(2).data}),
        "--catalog=shop",
    )
    drawing = re.search(
        'base64,([^"]+)', admin_client.get("/catalogs/shop/labels/?product=tea").text
    )[1]
    assert base64.b64decode(drawing).decode() == zxingcpp.create_barcode(
        "tea", zxingcpp.QRCode
    ).to_svg(scale=4)
    ground = generated.snapshot(50, 0).filter(ImageFilter.GaussianBlur(40))
    assert first_key([with_code("tea", zxingcpp.QRCode, ground, scale=6)]) == "tea"


def test_a_captured_product_is_saved_once_and_never_over_another(mvweb, admin_client):
    assert admin_client.post("/catalogs/", {"name": "shop"}).url == "/catalogs/shop/add/"

    def save(number, **form):
        form |= {"pictures": uploads([photo(number)]), "attribute": "location", "value": "A1"}
        reply = admin_client.post(
            "/catalogs/shop/add/", {"key": "10001", **form}, headers=JSON
        ).json()
        return reply["product"]["key"] if "product" in reply else reply["isTaken"]

    assert [save(number, clash="TAKE_NEXT") for number in (0, 0, 1, 1)] == ["10001"] * 2 + [
        "10002"
    ] * 2
    assert (save(2), save(0), save(2, clash="ADD")) == (True, "10001", "10001")
    assert {key: (one[2], len(one[3])) for key, one in held().items()} == {
        "10001": ({"location": "A1"}, 2),
        "10002": ({"location": "A1"}, 1),
    }
    assert 'value="10003"' in admin_client.get("/catalogs/shop/add/").text


def test_the_capture_screen_warns_and_scans(catalog, admin_client):
    def check(photos, **form):
        return admin_client.post(
            "/catalogs/shop/add/check/", {"photos": uploads(photos), **form}
        ).json()

    blurred = as_photo(generated.snapshot(60, 0).filter(ImageFilter.GaussianBlur(4)))
    found = check([photo(60), blurred], key="p5")
    assert (found["blurred"], found["holder"]["key"]) == ([False, True], "p5")
    assert check([photo(3)])["known"]["key"] == "p3"
    label = with_code("96385074", zxingcpp.EAN8, generated.snapshot(60, 0))
    assert check([label], scan="")["key"] == "96385074"
    assert "No barcode" in check([photo(60)], scan="")["error"]


def test_feedback_takes_part_of_a_name_or_makes_a_new_product(parts, admin_client):
    choices = words(admin_client.get("/catalogs/parts/pick/?q=écr s-1"))
    assert choices.startswith("Écrou S-1 · size M1 Écrou S-10")
    row, _ = feedback.confirm(parts, "", feedback.copies_to_keep([photo(9, 100)]), "S-7")
    assert "S-7 · size M7" in words(admin_client.get("/catalogs/parts/feedback/"))
    for _ in range(2):
        admin_client.post(f"/feedback/{row.pk}/", {"choice": "new", "name": "Washer"})
    assert (held("parts")["10001"][0], "10002" in held("parts"), queued_feedback()) == (
        "Washer",
        False,
        [],
    )


def test_an_export_imports_to_the_same_catalogue(parts, mvweb, tmp_path, admin_client):
    confirm_and_add("tea", photo(7, 100), "parts")
    revise(
        parts, "tea", Revision(attributes={"Name": "x", "query": "'=1", "Photo 2": "a.jpg, b.jpg"})
    )
    edits.remove_picture(parts, ["007"], photo(0).digest)
    revise(parts, "007", Revision(name=""))
    mvweb("export", "--catalog=parts", tmp_path / "parts.zip")
    assert "Left out: 0." in mvweb("ingest", tmp_path / "parts.zip", "--catalog=copy")
    assert held("copy") == held("parts")
    download = b"".join(admin_client.get("/catalogs/parts/export/").streaming_content)
    assert b"\n'=SUM(1),'=SUM(1)," in zipfile.ZipFile(io.BytesIO(download)).read("products.csv")


TEXTS = st.text("aé牛,;|\"'=-\n 1.", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    key=TEXTS, details=st.builds(Details, TEXTS, TEXTS, st.dictionaries(TEXTS, TEXTS, max_size=3))
)
def test_any_text_survives_an_export(mvweb, key, details):
    catalog, _ = lifecycle.create(f"shop{Catalog.objects.count()}")
    edits.add_product(
        catalog, key, [SimpleUploadedFile(f"{key}.csv".replace("\n", ""), photo(1).data)], details
    )
    [entry] = read_archive(io.BytesIO(b"".join(exporting.zip_parts(catalog))), "a.zip").entries
    stored = contents.read(catalog)[key].details
    assert (entry.product, Details(entry.name, entry.category, entry.attributes)) == (key, stored)


def test_the_health_check_finds_faults_and_each_has_its_remedy(
    catalog, mvweb, tmp_path, admin_client, work
):
    files = {f"c0/again/{shot}.jpg": photo(2, shot).data for shot in (5, 6)}
    files |= {"c0/p0/wrong.jpg": photo(8, 5).data, "c1/p3/no-image.jpg": photo(70).data}
    mvweb("ingest", write(tmp_path / "more", files), "--catalog=shop")
    mvweb("remove", "--catalog=shop", "p1", "p9")  # The tiny network takes them for p8 and p2.
    # These two look the same, but their barcodes say that they are not.
    for key, code in (("p5", "96385074"), ("p11", "55123457")):
        revise(catalog, key, Revision(attributes={"ean": code}))
    for _ in range(2):
        admin_client.post("/catalogs/shop/health/")
    work()

    def findings():
        page = admin_client.get("/catalogs/shop/health/").text
        return [kind for kind in re.findall('data-finding="(.*?)"', page) if kind != "look-alike"]

    def mend(kind, **form):
        admin_client.post("/catalogs/shop/health/mend/", {"kind": kind, **form})

    assert findings() == ["duplicate", "misfiled", "placeholder"]
    mend("misfiled", choice="move", product=["p0", "p8"], picture=photo(8, 5).digest)
    mend("placeholder", choice="remove", picture=photo(70).digest)
    assert View.objects.get(picture=photo(8, 5).digest).product.key == "p8"
    mend("duplicate", keep="p2", product=["p2", "again"])
    assert (findings(), len(held()["p2"][3]), len(held()["p3"][3])) == ([], 4, 2)
    mvweb("undo", "--catalog=shop")
    assert findings() == ["duplicate"]
    mend("duplicate", choice="dismiss", product=["p2", "again"])
    assert findings() == []


def test_an_expired_session_leads_to_the_login_page(mvweb):
    browser = Client(
        enforce_csrf_checks=True, headers={"Referer": "http://testserver/import/?catalog=a"}
    )
    for address in ("/accounts/logout/", "/import/", "/products/1/edit/"):
        assert browser.post(address).url == "/accounts/login/?next=/import/%3Fcatalog%3Da"


def test_a_preview_is_shown_as_waiting_or_failed(mvweb, admin_client, work):
    upload(admin_client, shop(range(2)))
    upload(admin_client, {"a.jpg": "broken"})
    work()
    for address in ("/jobs/", "/catalogs/shop/"):
        page = words(admin_client.get(address))
        assert ("Ready to import" in page, "Failed" in page, "Done" in page) == (True, True, False)
    assert "A preview waits" in words(admin_client.get("/catalogs/"))


def test_a_product_with_many_pictures_is_paged(catalog, admin_client):
    product = catalog.products.first()
    View.objects.bulk_create(View(product=product, picture=f"{n:064}") for n in range(2000))
    page = admin_client.get(product.get_absolute_url()).text
    assert (len(page) < 100_000, "Page 1 of 42" in page) == (True, True)
