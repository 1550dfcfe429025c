"""Set MVWEB_TEST_MILVUS_URI to run these against a Milvus server of your own."""

import os
import signal
import subprocess
import sys
import uuid

import numpy as np
import psutil
import pytest

from search.arrays import unit
from search.parallel import on_all_cores
from search.stores import connection
from search.stores.base import RestingError, StoreError
from search.stores.connection import Milvus
from search.stores.exact import ExactStore
from search.stores.milvus import MilvusStore
from tests.helpers import wait_until

VECTORS = unit(np.random.default_rng(0).normal(size=(700, 16))).astype(np.float32)
IDS = np.arange(700) * 3
OWN_SERVER = os.environ.get("MVWEB_TEST_MILVUS_URI")
SERVER = pytest.param("server", marks=() if OWN_SERVER else pytest.mark.real)


@pytest.fixture(scope="module", params=["lite", SERVER])
def milvus(request, tmp_path_factory):
    if request.param == "lite":
        return Milvus(tmp_path_factory.mktemp("a") / "lite")
    return Milvus(OWN_SERVER or request.getfixturevalue("services").milvus_uri)


@pytest.fixture
def name(milvus):
    name = f"test{uuid.uuid4().hex}"
    yield name
    MilvusStore(milvus, name).drop()


def test_milvus_answers_like_exact_search_also_after_rows_are_replaced(milvus, name):
    store, replaced = MilvusStore(milvus, name), np.vstack([-VECTORS[:50], VECTORS[50:]])
    assert store.settle() == 0
    store.upsert(IDS, VECTORS)
    store.upsert(IDS[:50], replaced[:50])
    assert store.settle() == 700
    ours, exact = (one.nearest(VECTORS[:3], 40) for one in (store, ExactStore(IDS, replaced)))
    assert np.isin(ours, exact).mean() > 0.95 if milvus.is_server else np.array_equal(ours, exact)
    with pytest.raises(StoreError, match="lost rows"):
        MilvusStore(milvus, name, expected_rows=701).nearest(VECTORS[:1], 5)


def test_a_vector_that_is_not_a_number_is_refused(milvus, name):
    with pytest.raises(ValueError, match="not finite"):
        MilvusStore(milvus, name).upsert(IDS[:1], VECTORS[:1] * np.nan)


HOST = """
import sys, pathlib
from search.stores.lite import lite_uri
lite_uri(pathlib.Path(sys.argv[1]))
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def host(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOST, tmp_path / "lite"], **pipes) as host:
        host.stdout.readline()
        yield host
        host.kill()


def test_a_client_takes_over_from_a_killed_host_and_no_row_is_lost(host, tmp_path):
    store = MilvusStore(Milvus(tmp_path / "lite"), "shared")
    store.upsert(IDS[:1], VECTORS[:1])
    on_all_cores(lambda at: store.upsert(IDS[at::7], VECTORS[at::7]), range(7))
    host.kill()
    host.wait()
    assert store.settle() == 700
    assert store.nearest(VECTORS[5:6], 1)[0].tolist() == [15]


@pytest.mark.parametrize("kind", ["lite", pytest.param("server", marks=pytest.mark.real)])
def test_a_paused_milvus_is_given_up_left_alone_and_tried_again(
    kind, request, tmp_path, monkeypatch
):
    if kind == "lite":
        process, milvus = request.getfixturevalue("host"), Milvus(tmp_path / "lite")
    else:
        services = request.getfixturevalue("services")
        process, milvus = services.processes["milvus"], Milvus(services.milvus_uri)
    store = MilvusStore(milvus, f"test{uuid.uuid4().hex}")
    store.upsert(IDS, VECTORS)
    store.settle()
    assert store.nearest(VECTORS[5:6], 1)[0].tolist() == [15]

    def sockets():
        return {one.fd for one in psutil.Process().net_connections("all")}

    before = sockets()
    process.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(milvus, "ask_seconds", 0.5)
            for _ in range(4):  # First its call times out, and then each new connection.
                with pytest.raises(StoreError, match="Milvus failed"):
                    store.nearest(VECTORS[:1], 1)
                with pytest.raises(RestingError):
                    store.nearest(VECTORS[:1], 1)
                milvus._resting_until -= connection.REST_SECONDS
    finally:
        process.send_signal(signal.SIGCONT)
    assert store.nearest(VECTORS[5:6], 1)[0].tolist() == [15]
    wait_until(lambda: len(sockets()) <= len(before))
    store.drop()
