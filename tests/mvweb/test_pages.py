import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from mvweb.models import ApiToken, Catalog, Job, View
from mvweb.services.access import tokens
from mvweb.services.storage.pictures import STORE
from search.images import to_jpeg
from search.imaging import generated
from tests.helpers import photo, query, shop, uploads, write, zipped
from tests.mvweb.shop import held, words
from tests.mvweb.test_access import every_path


def first_result(client, product):
    page = client.post("/search/", {"catalog": "shop", "photos": uploads(query(product))}).text
    return re.search('data-product="(.*?)"', page)[1]


def previewed(client, work, form):
    job = Job.objects.get(pk=client.post("/import/", form).json()["next"].split("/")[2])
    work()
    return job


def decide(client, work, preview, choice=""):
    following = client.post(f"/import/{preview.pk}/", {"choice": choice}).url
    work()
    return client.get(following).text


def test_a_preview_changes_nothing_and_lets_the_user_regroup(admin_client, mvweb, work):
    files = {f"path:shoe_{n}.jpg": SimpleUploadedFile("a", photo(n).data) for n in (1, 2)}
    preview = previewed(admin_client, work, {"catalog": "shop", **files})
    assert "The first products shoe 2 pictures" in words(admin_client.get(f"/jobs/{preview.pk}/"))
    assert "<b>2</b>new products" in decide(admin_client, work, preview, "file")
    assert not View.objects.exists()
    decide(admin_client, work, Job.objects.get(), "discard")
    assert not Catalog.objects.exists()


def test_pages_render_before_there_is_any_data(admin_client):
    for path in ("/search/", "/catalogs/", "/import/", "/jobs/", "/tokens/", "/api/v1/docs"):
        reply = admin_client.get(path)
        assert reply.status_code == 200
        assert not re.search(r'(src|href)="(https?:)?//', reply.text)


def test_a_folder_of_more_than_100_files_is_imported(admin_client, mvweb, work):
    files = {f"path:{p}/1.jpg": SimpleUploadedFile("1.jpg", photo(p % 5).data) for p in range(130)}
    page = decide(admin_client, work, previewed(admin_client, work, {"catalog": "many", **files}))
    assert Catalog.objects.get().indexes.get().view_count == 130
    assert "<b>130</b>new products" in page


def test_a_zip_is_imported_and_what_was_left_out_is_shown(admin_client, mvweb, work):
    archive = SimpleUploadedFile("a.zip", zipped(shop(range(3)) | {"c0/p0/bad.jpg": b""}))
    preview = previewed(admin_client, work, {"catalog": "shop", "file": archive})
    for page in (
        admin_client.get(f"/jobs/{preview.pk}/").text,
        decide(admin_client, work, preview),
    ):
        assert "c0/p0/bad.jpg: the file is empty" in page
    assert first_result(admin_client, 2) == "p2"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("shop", b"junk", "a.zip: not a zip"), ("a/b", zipped({"a": ""}), "no slash")],
    ids=["zip", "name"],
)
def test_a_bad_upload_is_refused_at_once(admin_client, name, content, cause):
    form = {"catalog": name, "file": SimpleUploadedFile("a.zip", content)}
    assert cause in admin_client.post("/import/", form).json()["error"]
    assert not Catalog.objects.exists()


def test_products_and_views_are_added_and_removed(admin_client, catalog, work):
    form = {"key": "<b>x</b>", "pictures": uploads([photo(40, 0), photo(40, 1)])}
    page = admin_client.post("/catalogs/shop/add/", form, follow=True).text
    assert "<h1>&lt;b&gt;x&lt;/b&gt;</h1>" in page
    work()
    assert first_result(admin_client, 40) == "&lt;b&gt;x&lt;/b&gt;"
    assert admin_client.get("/catalogs/shop/?q=<b>").text.count('aria-label="Select ') == 1

    first, second = View.objects.filter(product__key="<b>x</b>")
    assert admin_client.post(f"/views/{first.pk}/delete/").url == first.product.get_absolute_url()
    assert admin_client.get(f"/pictures/{first.picture}/small.jpg").status_code == 404
    assert (
        admin_client.post(f"/views/{second.pk}/delete/", follow=True).text.count("needs a photo")
        == 1
    )
    assert first_result(admin_client, 40).startswith("p")
    work()
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}


def test_pages_make_no_query_per_product(admin_client, catalog, django_assert_max_num_queries):
    for path in ("/catalogs/", "/catalogs/shop/", "/jobs/"):
        with django_assert_max_num_queries(24):
            assert admin_client.get(path).status_code == 200


def test_a_token_is_shown_once(admin_client):
    assert "mvw_" in admin_client.post("/tokens/", {"name": "till"}).text
    assert "mvw_" not in admin_client.get("/tokens/").text


def test_a_token_form_that_is_sent_twice_makes_one_token_and_shows_it(admin_client):
    form = {"name": "till", "form_id": admin_client.get("/tokens/").context["form_id"]}
    first, second = (admin_client.post("/tokens/", form).context["created"] for _ in range(2))
    assert tokens.find(first) == tokens.find(second) == ApiToken.objects.get()
    assert "exists" in admin_client.post("/tokens/", form | {"form_id": "another"}).text


def test_a_key_that_is_in_use_is_refused_with_a_link(admin_client, catalog):
    before, product = held(), catalog.products.get(key="p1")
    form = {"key": "p1", "name": "Other", "pictures": uploads([photo(40)])}
    page = admin_client.post("/catalogs/shop/add/", form).text
    assert f'in use: <a href="{product.get_absolute_url()}">' in page
    assert (held(), STORE.has(photo(40).digest)) == (before, False)
    admin_client.post(f"/products/{product.pk}/pictures/", {"pictures": uploads([photo(40)])})
    assert held()["p1"][3] == [*before["p1"][3], (photo(40).digest, False)]


def test_every_button_says_so_if_its_row_is_gone(admin_client):
    buttons = (
        "delete",
        "cancel",
        "retry",
        "undo",
        "restore",
        "empty",
        "index",
        "pictures",
        "encoder",
    )
    paths = [path for path in every_path() if path.endswith(tuple(f"/{one}/" for one in buttons))]
    assert len(paths) > 15
    for path in (*paths, "/import/1/", "/feedback/1/"):
        page = admin_client.post(path.replace("/1/", "/99/"), follow=True)
        assert (page.status_code, len(page.context["messages"])) == (200, 1), path


def test_look_alikes_are_offered_side_by_side_with_what_differs(admin_client, mvweb, tmp_path):
    rows = [f"p{n},Thing {n},1 kg,red,{n}.jpg" for n in range(10)]
    rows += ["big,Thing 1 large,2 kg,red,copy.jpg"]
    files = {f"{n}.jpg": photo(n).data for n in range(10)}
    files |= {"copy.jpg": to_jpeg(generated.snapshot(1, 0), quality=80)}
    write(tmp_path, files | {"a.csv": "\n".join(["product,name,weight,colour,image", *rows])})
    mvweb("ingest", tmp_path / "a.csv", "--catalog=shop")
    page = words(admin_client.post("/search/", {"catalog": "shop", "photos": uploads(query(1))}))
    offered = page.partition("Other close products")[0]
    for part in ("One of these two", "weight 1 kg", "weight 2 kg", "points match Thing 1"):
        assert part in offered
    assert "colour" not in offered
    assert "confidence" not in page


def test_search_quality_needs_enough_products_to_tell(admin_client, mvweb, catalog, tmp_path):
    mvweb("ingest", write(tmp_path / "few", shop(range(3))), "--catalog=few")
    assert "too few pictures to tell" in words(admin_client.get("/catalogs/few/"))
    low, high = re.search(
        r"interval (\S+) to ([\d.]+)", words(admin_client.get("/catalogs/shop/"))
    ).groups()
    assert float(high) - float(low) > 20


def test_a_page_runs_no_inline_script_and_loads_nothing_from_another_host(client, db):
    assert client.get("/", follow=True)["Content-Security-Policy"].split("; ") == [
        "default-src 'self'",
        "img-src 'self' blob: data:",
        "style-src 'self' 'unsafe-inline'",
    ]
