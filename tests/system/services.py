"""Redis, PostgreSQL, an S3 server and a Milvus Lite host, each started on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.helpers import wait_until

ROOT = Path(__file__).parents[2]
MORE_PROGRAMS = [ROOT / ".services/bin", *Path("/usr/lib/postgresql").glob("*/bin")]
S3_KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "tester-secret"}
MILVUS_HOST = """
import pathlib, signal, sys
from search.stores.lite import lite_uri
pathlib.Path(sys.argv[1], "milvus-uri").write_text(lite_uri(pathlib.Path(sys.argv[1], "milvus")))
signal.pause()
"""


def program(name):
    path = shutil.which(name) or shutil.which(name, path=":".join(map(str, MORE_PROGRAMS)))
    assert path, f"{name} is not installed"
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Services:
    def __enter__(self):
        self.folder, self.processes = Path(tempfile.mkdtemp(prefix="mvweb-services-")), {}
        self.ports = {name: free_port() for name in ("redis", "postgres", "s3")}
        self._brokers = count()
        self.folder.chmod(0o755)
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to be root.
        (data := self.folder / "postgres").mkdir()
        if owner:
            shutil.chown(data, **owner)
        setup = [program("initdb"), "-D", data, "-U", "tester", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(setup, check=True, capture_output=True, cwd=self.folder, **owner)
        postgres = ["-D", data, "-p", self.ports["postgres"], "-h", "127.0.0.1", "-k", "", "-F"]
        redis = ["--bind", "127.0.0.1", "--port", self.ports["redis"], "--save", ""]
        weed = [
            *("server", "-s3", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=500", "-volume.max=100"),
            *("-s3.port.iceberg=0", f"-s3.port={self.ports['s3']}", f"-s3.port.grpc={free_port()}"),
            *(
                f"-{part}.port{kind}={free_port()}"
                for part in ("master", "volume", "filer")
                for kind in ("", ".grpc")
            ),
        ]
        self._commands = {
            "postgres": ([program("postgres"), *postgres, "-N", "300"], owner),
            "redis": ([program("redis-server"), *redis], {}),
            "s3": ([program("weed"), *weed], {"env": os.environ | S3_KEYS}),
            "milvus": ([sys.executable, "-c", MILVUS_HOST, self.folder], {}),
        }
        for name in self._commands:
            self.restart(name)
        wait_until(lambda: all(map(listens, self.ports.values())))
        return self

    def __exit__(self, *_):
        self.processes.pop("postgres").send_signal(3)  # Also stops its children.
        for process in self.processes.values():
            process.kill()
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def restart(self, name):
        if running := self.processes.get(name):
            running.kill()
            running.wait()
        command, options = self._commands[name]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, stdout=log, stderr=log, **options
            )

    def new_broker(self):
        return f"redis://127.0.0.1:{self.ports['redis']}/{next(self._brokers)}"

    def new_settings(self):
        """For an empty installation that uses them all."""
        name, uri = f"t{uuid.uuid4().hex}", self.folder / "milvus-uri"
        database = f"postgresql://tester@127.0.0.1:{self.ports['postgres']}"
        endpoint, (key, secret) = f"http://127.0.0.1:{self.ports['s3']}", S3_KEYS.values()
        s3 = boto3.Session(key, secret, region_name="us-east-1").client(
            "s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0})
        )

        def create():
            with suppress(psycopg.OperationalError, BotoCoreError, ClientError):
                with suppress(
                    s3.exceptions.BucketAlreadyOwnedByYou, s3.exceptions.BucketAlreadyExists
                ):
                    s3.create_bucket(Bucket=name)
                s3.put_object(Bucket=name, Key="ready")
                with psycopg.connect(f"{database}/postgres", autocommit=True) as connection:
                    return connection.execute(f"CREATE DATABASE {name}")

        wait_until(create)
        return {
            "MVWEB_DATABASE_URL": f"{database}/{name}",
            "MVWEB_SECRET_KEY": name * 2,
            "MVWEB_BROKER_URL": self.new_broker(),
            "MVWEB_MILVUS_URI": wait_until(lambda: uri.exists() and uri.read_text()),
            "MVWEB_S3_BUCKET": name,
            "MVWEB_S3_ENDPOINT": endpoint,
            "MVWEB_S3_ACCESS_KEY": key,
            "MVWEB_S3_SECRET_KEY": secret,
        }
