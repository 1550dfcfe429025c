"""A running installation, embedded or scaled out, whose processes a test may kill."""

import os
import subprocess
from contextlib import suppress

import psutil
import requests

from evaluation.speed.installation import Installation, Server
from tests.helpers import query, wait_until
from tests.system.services import free_port, listens

LONG = bool(os.environ.get("MVWEB_TEST_LONG"))


class Cluster:
    """Scaled out, the web server, each worker and the commands all have folders of their own."""

    def __init__(self, installed, services):
        self.services, self.port, self.processes = services, free_port(), {}
        self.mvweb = installed.changed(**services.new_settings()) if services else installed
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.token = self.mvweb.run("token", "create", "cluster", "--role=editor").strip()
        for name in ("web", "worker-1", "worker-2") if self.services else ("web",):
            self.start(name)
        wait_until(lambda: listens(self.port))
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()
            process.communicate()

    def machine(self, name):
        home = self.mvweb.home.with_name(name) if self.services else self.mvweb.home
        return Installation(home, self.mvweb.settings).changed(MVWEB_LOG_LEVEL="INFO")

    def start(self, name):
        serve = ["serve", "--port", self.port, *(["--no-workers"] if self.services else [])]
        with self.mvweb.home.with_name(f"{name}.log").open("a") as log:
            arguments = serve if name == "web" else ["worker"]
            self.processes[name] = self.machine(name).start(*arguments, stderr=log)

    @property
    def victims(self):
        return ["web", "worker-1", "worker-2", *(["redis", "milvus"] if self.services else [])]

    def kill(self, name):
        """With SIGKILL. It is started again, as a service manager would."""
        if name in self.processes:
            self.processes[name].kill()
            self.processes[name].communicate()
            self.start(name)
        elif self.services:
            self.services.restart(name)
        else:
            workers = wait_until(psutil.Process(self.processes["web"].pid).children)
            with suppress(psutil.NoSuchProcess):
                workers[int(name[-1]) % len(workers)].kill()

    def call(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(
            method, f"{self.url}/api/v1/{path}", headers=headers, timeout=120, **options
        )

    def search(self, product, catalog="shop", photos=None, **options):
        server = Server(self.processes["web"], self.url)
        return server.search(self.token, catalog, photos or query(product), **options)

    def settle(self):
        """The jobs, once none is active. A slow machine may take long, as long as they advance."""
        seen = []

        def advanced():
            with suppress(requests.ConnectionError):
                jobs = self.call("get", "jobs").json()
                now = [(job["id"], job["state"], job["stage"], job["done"]) for job in jobs]
                if now != seen:
                    seen[:] = now
                    return jobs
            return None

        while True:
            jobs = wait_until(advanced, 400)
            if not {"queued", "running"} & {job["state"] for job in jobs}:
                return jobs

    def in_background(self, *arguments):
        return self.mvweb.start(*arguments, stderr=subprocess.PIPE)
