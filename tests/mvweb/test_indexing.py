import errno
import gc
import os
from pathlib import Path

import psutil
import pytest
from django.core.files.storage import default_storage

from mvweb.services import jobs
from mvweb.services.catalog import catalogs, edits, history, lifecycle
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import index_files, indexing, open_indexes
from mvweb.services.storage import garbage
from mvweb.services.storage.pictures import STORE
from search.auto.method import AUTO
from search.encoders.encoder import Encoder
from search.fusion import Fusion
from search.stores import milvus
from search.stores.base import StoreError
from tests.helpers import photo, query, shop, write
from tests.mvweb.shop import search
from tests.tiny import write_tiny_checkpoint

THROUGH_MILVUS = {"top": 3, "settings": {"shortlist": 3}}


def found(catalog, product, **options):
    return [one.product.key for one in search(catalog, query(product), **options).results]


def stored_files(folder):
    return [path for path in Path(default_storage.path(folder)).rglob("*") if path.is_file()]


def test_additions_append_until_a_fifth_has_changed(mvweb, catalog, tmp_path):
    first = catalog.indexes.get()
    for product in (12, 13):
        mvweb("ingest", write(tmp_path / "more", shop([product])), "--catalog", "shop")
        row = catalog.indexes.get()
        assert (row.version, len(row.segments)) == (first.version, 2)
        for fusion in (Fusion.EF_AVG, Fusion.LF_MIN):
            assert found(catalog, product, fusion=fusion, **THROUGH_MILVUS)[0] == f"p{product}"

    mvweb("ingest", write(tmp_path / "more", shop([14])), "--catalog", "shop")
    row = catalog.indexes.get()
    assert (row.version != first.version, len(row.segments), row.view_count) == (True, 1, 30)
    assert len(stored_files(f"indexes/{catalog.uid.hex}")) == len(row.fitted) + len(row.segments[0])
    assert not [name for name in index_files.milvus().collection_names() if first.version in name]


def test_a_fit_in_several_segments_is_appended_to_as_one(mvweb, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "VIEWS_PER_SEGMENT", 9)
    versions = []
    for products in (range(12), [12], [13], [14]):
        mvweb("ingest", write(tmp_path / "shop", shop(products)), "--catalog", "shop")
        row = catalogs.find("shop").indexes.get()
        versions.append(row.version)
        assert (row.fitted_segments, len(row.segments)) == {12: (3, 3), 15: (4, 4)}.get(
            row.catalog.product_count, (3, 4)
        )
        for product in (0, 4, products[-1]):
            assert found(row.catalog, product, **THROUGH_MILVUS)[0] == f"p{product}"
    assert versions[0] == versions[2] != versions[3]


def test_a_collection_that_is_too_large_for_lite_is_scanned_instead(
    mvweb, catalog, tmp_path, monkeypatch
):
    nearest_views = {"fusion": Fusion.LF_MIN, **THROUGH_MILVUS}
    before = [found(catalog, product, **nearest_views) for product in range(4)]
    for most, expected in ((20, {"means": 12}), (30, {"means": 12, "views": 24})):
        monkeypatch.setattr(milvus, "MOST_LITE_ROWS", most)
        mvweb("index", "--catalog=shop", "--method=auto")
        row = catalog.indexes.get()
        assert row.stored_rows == expected
        assert sum(row.version in name for name in index_files.milvus().collection_names()) == len(
            expected
        )
        assert [found(catalog, product, **nearest_views) for product in range(4)] == before


def test_only_large_files_stay_open_and_not_after_their_catalogue(mvweb, catalog, monkeypatch):
    def open_files():
        return [
            one.path for one in psutil.Process().open_files() if catalog.uid.hex + "/" in one.path
        ]

    row = catalog.indexes.get()
    monkeypatch.setattr(index_files, "MAPPED_BYTES", max(index_files.sizes(row)) - 1)
    gc.collect()
    gc.disable()  # A server may go for hours without a full collection.
    try:
        assert found(catalog, 4)[0] == "p4"
        open_indexes.close_unused()
        assert 0 < len(open_files()) < 3
        lifecycle.delete(catalog)
        open_indexes.close_unused()
        assert not [
            file for file in psutil.Process().memory_maps() if catalog.uid.hex + "/" in file.path
        ]
    finally:
        gc.enable()


def test_a_removed_product_is_gone_before_any_job_runs(catalog):
    assert found(catalog, 4, **THROUGH_MILVUS)[0] == "p4"
    edits.remove_products(catalog, ["p4"])
    after = found(catalog, 4, **THROUGH_MILVUS)
    assert len(after) == 3
    assert "p4" not in after


def test_lost_vectors_give_the_same_answers_and_are_written_again(catalog, work):
    before, row = found(catalog, 4, **THROUGH_MILVUS), catalog.indexes.get()
    stores = [index_files.store(row, kind) for kind in ("means", "views")]
    for store in stores:
        store.drop()
    assert found(catalog, 4, **THROUGH_MILVUS) == before
    work()
    assert [store.settle() for store in stores] == [12, 24]


def test_a_full_disk_fails_the_job_and_a_retry_finishes_it(catalog, work, monkeypatch):
    def full(handle):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    job = indexing.create_job(catalog, "siglip2")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        work()
    job.refresh_from_db()
    assert (job.state, "No space left" in job.error) == ("failed", True)
    jobs.retry(job)
    work()
    assert found(catalog, 4, method="siglip2")[0] == "p4"


def test_files_outlive_their_product_while_a_backup_runs(catalog):
    picture = catalog.products.get(key="p4").views.first().picture
    with garbage.paused():
        edits.remove_products(catalog, ["p4"])
        history.forget(catalog, catalog.changes.all())
        assert STORE.has(picture)
    garbage.collect()
    assert not STORE.has(picture)


def test_an_index_file_that_is_cut_short_while_in_use_is_rebuilt(catalog, work):
    assert found(catalog, 4)[0] == "p4"
    Path(default_storage.path(catalog.indexes.get().segments[0]["content.vectors"])).write_bytes(
        b""
    )
    with pytest.raises(NoIndexError, match="damaged"):
        found(catalog, 4)
    work()
    assert found(catalog, 4)[0] == "p4"


def test_the_old_index_serves_until_a_new_encoder_has_a_whole_one(
    mvweb, catalog, settings, tmp_path
):
    old = catalog.indexes.get().extractor
    other = write_tiny_checkpoint(tmp_path / "other", seed=1)
    settings.MVWEB = settings.MVWEB.model_copy(update={"encoder": str(other)})
    assert found(catalog, 4)[0] == "p4"
    mvweb("ingest", tmp_path / "shop", "--catalog", "shop")
    assert catalog.indexes.get().extractor != old
    assert found(catalog, 4)[0] == "p4"


def test_another_angle_encodes_only_the_new_photo(catalog, monkeypatch):
    photos, seen, pixels = [photo(3, shot) for shot in (201, 202, 203)], [], Encoder.pixels
    search(catalog, photos[:2])
    monkeypatch.setattr(Encoder, "pixels", lambda self, one: seen.append(one) or pixels(self, one))
    assert search(catalog, photos).results[0].product.key == "p3"
    assert [photo.digest for photo in seen] == [photos[2].digest]


def test_deleting_a_catalogue_frees_what_no_other_one_uses(mvweb, catalog, tmp_path):
    mvweb("ingest", write(tmp_path / "other", shop([0])), "--catalog", "other")
    lifecycle.delete(catalog)
    lifecycle.purge(catalog)
    assert len([path for path in stored_files("pictures") if path.name == "original"]) == 2
    assert not stored_files(f"indexes/{catalog.uid.hex}")
    assert not [name for name in index_files.milvus().collection_names() if catalog.uid.hex in name]
    assert found(catalogs.find("other"), 0) == ["p0"]


def test_saved_settings_stay_until_they_are_reset(mvweb, catalog):
    def saved_after(*options):
        mvweb("index", "--catalog=shop", "--method=auto", *options)
        settings = catalog.indexes.get().settings
        return settings["false_match_rate"], settings["shortlist"]

    assert saved_after("--set=false_match_rate=0.2") == saved_after() == (0.2, 100)
    assert saved_after("--set=shortlist=7") == (0.2, 7)
    mvweb("remove", "--catalog=shop", *(f"p{n}" for n in range(12)))
    mvweb("undo", "--catalog=shop")
    assert saved_after() == (0.2, 7)
    assert saved_after("--reset") == (AUTO.false_match_rate, 100)


@pytest.mark.parametrize("added", [[12], range(12, 30)], ids=["appended", "fitted"])
def test_an_import_is_searchable_although_milvus_stays_down(
    catalog, mvweb, work, tmp_path, monkeypatch, added
):
    def down(*_):
        raise StoreError("Milvus failed")

    with monkeypatch.context() as outage:
        outage.setattr(index_files.milvus(), "_repeated", down)
        mvweb("ingest", write(tmp_path / "more", shop(added)), "--catalog=shop")
    assert found(catalog, 12, **THROUGH_MILVUS)[0] == "p12"
    work()
    assert max(catalog.indexes.get().stored_rows.values()) == 2 * (12 + len(added))
    assert found(catalog, 12, **THROUGH_MILVUS)[0] == "p12"
    assert {job.state for job in catalog.jobs.all()} == {"done"}
