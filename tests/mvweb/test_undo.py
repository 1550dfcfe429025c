from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from evaluation.speed.installation import Installation
from mvweb.models import Catalog, Change, Evaluation
from mvweb.services.access import tokens
from mvweb.services.catalog import edits, history, lifecycle
from mvweb.services.catalog.revisions import Revision, revise
from mvweb.services.storage import garbage
from mvweb.services.storage.pictures import STORE
from tests.helpers import photo, query, saved, shop, write
from tests.mvweb.shop import confirm_and_add, first_key, held, words


def test_undo_goes_back_through_removals_syncs_and_imports(mvweb, catalog, tmp_path):
    confirm_and_add("p11", photo(50))
    revise(catalog, "p3", Revision("Pear", attributes={"size": "L"}))
    states = [{}, held()]
    files = shop([*range(11), 12]) | {"c0/p0/0.jpg": photo(0, 7).data}
    for _ in range(2):  # The second changes nothing, so it is no step to undo.
        mvweb("ingest", write(tmp_path / "next", files), "--catalog=shop", "--sync")
    states.append(held())
    mvweb("remove", "--catalog=shop", "p1", "p2")

    assert "+ p1\n" in mvweb("undo", "--catalog=shop", "--dry-run")
    assert 'Undid "Remove 2 products"' in mvweb("undo", "--catalog=shop")
    assert held() == states.pop()
    assert 'Undid "Sync with next"' in mvweb("undo", "--catalog=shop")
    assert held() == states.pop()
    assert first_key([photo(50)]) == first_key(query(11)) == "p11"
    assert first_key(query(5), where=[("size", "L")]) == "p3"
    mvweb("undo", "--catalog=shop")
    assert {key: len(one[3]) for key, one in held().items()} == {"p11": 1}  # The confirmed photo.
    with pytest.raises(CommandError, match="no import, sync or removal to undo"):
        mvweb("undo", "--catalog=shop")


def test_undo_leaves_later_work_alone(mvweb, catalog, tmp_path):
    write(tmp_path, {"a.csv": "product,name,category,size,image\np0,Nut,Parts,M6,shop/c0/p0/0.jpg"})
    mvweb("ingest", tmp_path / "a.csv", "--catalog=shop")
    revise(catalog, "p0", Revision("Wing nut", attributes={"colour": "red"}))
    mvweb("undo", "--catalog=shop")
    assert held()["p0"][:3] == ("Wing nut", "c0", {"colour": "red"})


def test_the_page_undoes_once_and_can_take_that_back(catalog, admin_client):
    def undo(change):
        return words(admin_client.post(f"/changes/{change.pk}/undo/", follow=True))

    before = held()
    edits.remove_picture(catalog, ["p4"], photo(4).digest)
    removal, after = catalog.changes.first(), held()
    assert "p4 Changed Loses 0.jpg" in words(admin_client.get(removal.get_absolute_url()))
    assert "Undid “Remove a picture of p4”. Changed products: 1. New pictures: 1." in undo(removal)
    assert "already been undone" in undo(removal)
    assert held() == before
    undo(catalog.changes.first())
    assert (held(), history.last_to_undo(catalog)) == (after, removal)


def test_only_editors_reach_what_is_kept_and_only_until_it_is_emptied(
    catalog, admin_client, api, django_user_model
):
    till, digest = Client(), photo(4).digest
    till.force_login(django_user_model.objects.create_user("till"))
    token = {"Authorization": f"Bearer {tokens.create('till')}"}
    with garbage.paused():  # As while a job runs.
        api.delete("/api/v1/catalogs/shop/products/p4")
        for client in (till, admin_client):
            assert client.get(f"/pictures/{digest}/small.jpg").status_code == 404
        for reply in (
            till.get(f"/api/v1/pictures/{digest}", headers=token),
            api.get(f"/api/v1/pictures/{digest}"),
        ):
            assert reply.status_code == 404
    seen = catalog.changes.first().pk
    kept = f"/changes/{seen}/pictures/{digest}.jpg"
    assert (admin_client.get(kept).status_code, till.get(kept).status_code) == (200, 403)

    api.delete("/api/v1/catalogs/shop/products/p5")
    admin_client.post("/catalogs/shop/history/empty/", {"newest": seen})
    assert (admin_client.get(kept).status_code, STORE.has(digest)) == (404, False)
    assert [change.title for change in catalog.changes.all()] == ["Remove p5"]


def test_what_is_kept_expires_after_30_days(catalog):
    edits.remove_products(catalog, ["p4"])
    for days, is_kept in ((29, True), (31, False)):
        Change.objects.update(created=timezone.now() - timedelta(days=days))
        history.expire()
        assert STORE.has(photo(4).digest) == catalog.changes.exists() == is_kept
    lifecycle.delete(catalog)
    for days, is_kept in ((29, True), (31, False)):
        lifecycle.deleted().update(deleted=timezone.now() - timedelta(days=days))
        lifecycle.expire()
        assert STORE.has(photo(5).digest) == lifecycle.deleted().exists() == is_kept


def test_a_deleted_catalogue_is_announced_and_comes_back(mvweb, catalog, admin_client, tmp_path):
    confirm_and_add("p1", photo(50))
    mvweb("index", "--catalog=shop", "--method=siglip2", "--set=shortlist=7")
    mvweb("evaluate", "--catalog=shop", "--method=siglip2", "--fusion=ef-avg")
    catalog.trained.create(name="tuned", kind="vgg", job=catalog.jobs.last(), settings={})
    before, page = held(), admin_client.get("/catalogs/shop/").text
    assert "12 products, 25 pictures (with 1 confirmed photo)" in page
    assert "Deleted for good: 1 evaluation, 1 trained model (tuned)" in page

    admin_client.post("/catalogs/shop/delete/")
    assert "already been deleted" in words(admin_client.post("/catalogs/shop/delete/", follow=True))
    assert not (Catalog.objects.exists() or Evaluation.objects.exists())
    assert admin_client.get(f"/pictures/{photo(4).digest}/small.jpg").status_code == 404
    assert "Restored" in mvweb("undo", "--catalog=shop")
    assert (held(), first_key(query(4), method="siglip2")) == (before, "p4")
    assert catalog.indexes.get(method="siglip2").settings["shortlist"] == 7

    lifecycle.delete(catalog)
    mvweb("ingest", write(tmp_path / "other", shop([20])), "--catalog=shop")
    admin_client.post(f"/deleted/{catalog.pk}/restore/")
    assert (held("shop (2)"), list(held())) == (before, ["p20"])


def test_a_backup_holds_what_can_still_be_undone(installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(3))), "--catalog=shop")
    installed.run("remove", "--catalog=shop", "p1")
    installed.run("backup", tmp_path / "backup.zip")
    other = Installation(tmp_path / "other", installed.settings)
    other.run("restore", tmp_path / "backup.zip")
    other.run("undo", "--catalog=shop")
    assert " p1 " in other.run("search", "--catalog=shop", "--top=1", *saved(tmp_path, query(1)))
