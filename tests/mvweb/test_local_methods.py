import json

import pytest

from mvweb.models import Batch, View
from mvweb.services import jobs
from mvweb.services.indexes import extraction, indexing, presets
from mvweb.services.storage.pictures import STORE
from search.corpus import Progress
from tests.helpers import query, saved, shop, uploads, write


def test_search_builds_the_index_and_later_changes_keep_its_vocabulary(mvweb, catalog, tmp_path):
    def best(product, *options):
        photos = saved(tmp_path, query(product, 1))
        output = mvweb("search", "--catalog=shop", "--method=bop", "--json", *options, *photos)
        return json.loads(output)["results"][0]

    assert best(4, "--set=verify=false")["evidence"] is None
    assert len(best(4)["evidence"]["outline"]) == 4
    vocabulary = catalog.indexes.get(method="bop").fitted
    mvweb("ingest", write(tmp_path / "more", shop([20])), "--catalog=shop")
    mvweb("remove", "--catalog=shop", "p4")
    assert catalog.indexes.get(method="bop").fitted == vocabulary
    assert best(20)["product"] == "p20"
    assert best(4)["product"] != "p4"


def test_pages_draw_matches_and_keypoints(admin_client, mvweb, catalog):
    mvweb("index", "--catalog=shop", "--method=svt")
    form = {"catalog": "shop", "method": "svt", "photos": uploads(query(3, 1))}
    page = admin_client.post("/search/", form).text
    assert "points match p3" in page
    assert '<polygon class="outline"' in page
    assert (
        admin_client.get(f"/views/{View.objects.first().pk}/?keypoints").text.count("<figure") == 3
    )


class HelpedThenStopped(Progress):
    def advance(self, steps=1):
        assert extraction.compute_batch(Batch.objects.first().group.hex)
        raise InterruptedError


def test_batches_are_shared_and_finished_ones_are_not_repeated(catalog, monkeypatch, settings):
    calls = []
    monkeypatch.setattr(extraction, "BATCH", 4)
    monkeypatch.setattr(jobs, "ask_for_help", calls.append)
    settings.MVWEB = settings.MVWEB.model_copy(update={"broker_url": "redis://"})
    with pytest.raises(InterruptedError):
        indexing.update(catalog, "svt", HelpedThenStopped())
    pictures = View.objects.values_list("picture", flat=True)
    assert (
        len(STORE.missing(presets.configured(catalog, "svt", {}).extractor(), pictures)) == 24 - 8
    )
    assert (len(calls), Batch.objects.count()) == (5, 0)
