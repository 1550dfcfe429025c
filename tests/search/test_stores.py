"""Set MVWEB_TEST_MILVUS_URI to run these against a Milvus server."""

import os
import subprocess
import sys
import uuid

import numpy as np
import pytest

from search.arrays import unit
from search.stores.base import StoreError
from search.stores.exact import ExactStore
from search.stores.milvus import Milvus, MilvusStore

VECTORS = unit(np.random.default_rng(0).normal(size=(700, 16))).astype(np.float32)
IDS = np.arange(700) * 3


@pytest.fixture(scope="module", params=["flat", "approximate"])
def milvus(request, tmp_path_factory):
    milvus = Milvus(
        os.environ.get("MVWEB_TEST_MILVUS_URI") or tmp_path_factory.mktemp("a") / "lite"
    )
    milvus.is_server |= request.param == "approximate"
    return milvus


@pytest.fixture
def name(milvus):
    name = f"test{uuid.uuid4().hex}"
    yield name
    MilvusStore(milvus, name).drop()


def test_milvus_answers_like_exact_search_also_after_rows_are_replaced(milvus, name):
    stores = MilvusStore(milvus, name), ExactStore()
    for store in stores:
        assert store.count() == 0
        store.upsert(IDS, VECTORS)
        store.upsert(IDS[:50], -VECTORS[:50])
        assert store.count() == 700
    ours, exact = (np.array(store.nearest(VECTORS[:3], 40)) for store in stores)
    assert np.isin(ours, exact).mean() > 0.95 if milvus.is_server else (ours == exact).all()


def test_a_collection_that_lost_rows_refuses_to_answer(milvus, name):
    MilvusStore(milvus, name).upsert(IDS[:10], VECTORS[:10])
    with pytest.raises(StoreError, match="lost rows"):
        MilvusStore(milvus, name, expected_rows=11).nearest(VECTORS[:1], 5)


def test_a_vector_that_is_not_a_number_is_refused(milvus, name):
    with pytest.raises(ValueError, match="not finite"):
        MilvusStore(milvus, name).upsert(IDS[:1], VECTORS[:1] * np.nan)


HOST = """
import sys, pathlib
from search.stores.milvus import Milvus
Milvus(pathlib.Path(sys.argv[1])).connect()
print(flush=True)
sys.stdin.read()
"""


def test_a_client_takes_over_from_a_killed_host_and_no_row_is_lost(tmp_path):
    from search.parallel import on_all_cores

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOST, tmp_path / "lite"], **pipes) as host:
        host.stdout.readline()
        store = MilvusStore(Milvus(tmp_path / "lite"), "shared")
        store.upsert(IDS[:1], VECTORS[:1])
        on_all_cores(lambda at: store.upsert(IDS[at::7], VECTORS[at::7]), range(7))
        host.kill()
    assert store.count() == 700
    assert store.nearest(VECTORS[5:6], 1)[0].tolist() == [15]
