"""Redis, PostgreSQL, an S3 server and a Milvus server, on ports of their own.

All are bound to loopback, apart from Milvus, which has no setting for that.
"""

import lzma
import os
import re
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from filelock import FileLock

from search.stores.connection import Milvus
from tests.helpers import wait_until

ROOT = Path(__file__).parents[2]
MORE_PROGRAMS = [ROOT / ".services/bin", "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]
S3_KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "tester-secret"}
# PostgreSQL and its pooler refuse to be root.
UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}
MILVUS = ROOT / ".services/milvus/milvus/data"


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


def milvus_command(folder, port):
    """For the server in the wheel, whose own starter would keep a test from killing it."""
    programs = MILVUS / "unpacked"
    with FileLock(MILVUS / "lock"):
        if not programs.exists():
            (scratch := MILVUS / "unpacking").mkdir(exist_ok=True)
            for packed in (MILVUS / "bin").glob("*.lzma"):
                (scratch / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
            (scratch / "milvus").chmod(0o755)
            scratch.rename(programs)

    def filled(blank):
        name, default = blank[1], (blank[2] or "").strip()
        if name.endswith("_port"):
            return str(port if name == "proxy_port" else free_port())
        return str(folder / name) if name.endswith("_dir") or name == "system_log_path" else default

    template = (MILVUS / "config.yaml.template").read_text()
    settings = re.sub(r"\{\{ (\w+)(?:\(\w+\))?:?([^}]*)\}\}", filled, template)
    (folder / "configs").mkdir(parents=True, exist_ok=True)
    settings = re.sub(r"(?m)^( +ip:).*", r"\1 127.0.0.1", settings)
    (folder / "configs/milvus.yaml").write_text(settings.replace("level: info", "level: warn"))
    (folder / "configs/glog.conf").write_text("--logtostderr=true\n--minloglevel=1\n")
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "configs/etcd.yml").write_text(
        f"listen-client-urls: {clients}\nadvertise-client-urls: {clients}\n"
        f"listen-peer-urls: {peers}\ninitial-advertise-peer-urls: {peers}\n"
        f"initial-cluster: default={peers}\n"
    )
    environment = {
        "DEPLOY_MODE": "STANDALONE",
        "LD_LIBRARY_PATH": programs,
        "METRICS_PORT": free_port(),
        "MILVUSCONF": folder / "configs",
        "ETCD_CONFIG_PATH": folder / "configs/etcd.yml",
        # A server that was killed is taken for alive this long, and the next one waits.
        "COMMON_SESSION_TTL": 10,
    }
    return [programs / "milvus", "run", "standalone", f"-alias={port}"], {
        "env": {name: str(value) for name, value in environment.items()}
    }


class Services:
    def __enter__(self):
        self.folder, self.processes = Path(tempfile.mkdtemp(prefix="mvweb-services-")), {}
        self.ports = {name: free_port() for name in ("redis", "postgres", "s3", "milvus")}
        self._brokers = count()
        self.folder.chmod(0o755)
        owner = UNPRIVILEGED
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
            "milvus": milvus_command(self.folder / "milvus", self.ports["milvus"]),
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

    @property
    def milvus_uri(self):
        """Once the server is ready."""
        uri = f"http://127.0.0.1:{self.ports['milvus']}"
        Milvus(uri).insist(lambda client, seconds: client.list_collections(timeout=seconds))
        return uri

    def new_broker(self):
        return f"redis://127.0.0.1:{self.ports['redis']}/{next(self._brokers)}"

    def new_database(self):
        name, server = (
            f"t{uuid.uuid4().hex}",
            f"postgresql://tester@127.0.0.1:{self.ports['postgres']}",
        )

        def create():
            with (
                suppress(psycopg.OperationalError),
                psycopg.connect(f"{server}/postgres", autocommit=True) as connection,
            ):
                return connection.execute(f"CREATE DATABASE {name}")

        wait_until(create)
        return {"MVWEB_DATABASE_URL": f"{server}/{name}", "MVWEB_SECRET_KEY": name * 2}

    def new_settings(self):
        """For an empty installation that uses them all."""
        name = f"t{uuid.uuid4().hex}"
        endpoint, (key, secret) = f"http://127.0.0.1:{self.ports['s3']}", S3_KEYS.values()
        s3 = boto3.Session(key, secret, region_name="us-east-1").client(
            "s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0})
        )

        def create():
            with suppress(BotoCoreError, ClientError):
                with suppress(
                    s3.exceptions.BucketAlreadyOwnedByYou, s3.exceptions.BucketAlreadyExists
                ):
                    s3.create_bucket(Bucket=name)
                return s3.put_object(Bucket=name, Key="ready")

        wait_until(create)
        return {
            **self.new_database(),
            "MVWEB_BROKER_URL": self.new_broker(),
            "MVWEB_MILVUS_URI": self.milvus_uri,
            "MVWEB_S3_BUCKET": name,
            "MVWEB_S3_ENDPOINT": endpoint,
            "MVWEB_S3_ACCESS_KEY": key,
            "MVWEB_S3_SECRET_KEY": secret,
        }
