import signal
import subprocess
import sys

import psutil
import pytest
import redis

from tests.helpers import query, saved, shop, wait_until, write
from tests.system.conftest import sql


def workers_of(server):
    return wait_until(lambda: (c := psutil.Process(server.process.pid).children()) and c[1:] and c)


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_server_stops_its_workers(installed, stop):
    with installed.serve() as server:
        workers = workers_of(server)
        server.process.send_signal(stop)
        assert server.process.wait(30) == (-9 if stop == signal.SIGKILL else 0)
        assert wait_until(lambda: all(map(is_gone, workers)), 30)


def test_a_stop_that_arrives_during_a_finaliser_is_not_lost():
    program = """
import signal, time
from mvweb.management.stopping import until_stopped
class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
with until_stopped():
    Finalised()
    time.sleep(60)
    print("lost")
print("stopped")"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "stopped\n"


def test_commands_and_the_server_share_one_home_and_dead_workers_are_replaced(installed, tmp_path):
    with installed.serve() as server:
        for worker in workers_of(server):
            worker.kill()
        installed.run("ingest", write(tmp_path / "shop", shop(range(6))), "--catalog", "shop")
        token = installed.run("token", "create", "test").strip()
        assert server.search(token, "shop", query(3))["results"][0]["product"] == "p3"
        installed.run("remove", "--catalog", "shop", "p3")
        assert len(server.search(token, "shop", query(3))["results"]) == 5

        # A job whose message was lost.
        sql(installed, "UPDATE mvweb_job SET state = 'queued', touched = '2000-01-01 00:00:00'")
        wait_until(lambda: sql(installed, "SELECT DISTINCT state FROM mvweb_job") == [("done",)])


def test_a_failed_command_prints_one_line(installed):
    process = installed.start("search", "--catalog=nope", "a.jpg", stderr=subprocess.PIPE)
    output, errors = process.communicate()
    assert (process.returncode, output, errors.count("\n")) == (1, "", 1)


def test_a_search_never_imports_tensorflow(installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(2))), "--catalog", "shop")
    traced = installed.changed(PYTHONPROFILEIMPORTTIME="1")
    photos = saved(tmp_path, query(1))
    imports = traced.start(
        "search", "--catalog=shop", *photos, stderr=subprocess.PIPE
    ).communicate()[1]
    assert "openvino" in imports
    assert not [line for line in imports.splitlines() if line.endswith((" tensorflow", " torch"))]


@pytest.mark.real
def test_jobs_travel_through_redis(installed, services, tmp_path):
    redis_url = services.new_broker()
    mvweb = installed.changed(MVWEB_BROKER_URL=redis_url)
    source = write(tmp_path / "shop", shop(range(3)))
    mvweb.run("ingest", source, "--catalog", "alone")  # No worker answers, so the command runs it.
    with mvweb.serve() as server:
        wait_until(lambda: not redis.from_url(redis_url).llen("cpu"))
        mvweb.run("ingest", source, "--catalog", "shop")
        [(owner,)] = sql(mvweb, "SELECT owner FROM mvweb_job ORDER BY id DESC LIMIT 1")
        assert int(owner.split()[1]) in [worker.pid for worker in workers_of(server)]
    assert not (mvweb.home / "broker.sqlite3").exists()
