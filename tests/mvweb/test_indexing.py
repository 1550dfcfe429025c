import errno
import os
from pathlib import Path

import pytest
from django.core.files.storage import default_storage

from mvweb.services import jobs
from mvweb.services.catalog import catalogs, edits, history, lifecycle
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import index_files, indexing
from mvweb.services.storage import garbage
from mvweb.services.storage.pictures import STORE
from search.auto.method import AUTO
from search.encoders.encoder import Encoder
from search.fusion import Fusion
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
    assert [store.count() for store in stores] == [12, 24]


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
