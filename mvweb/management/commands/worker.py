import os
import signal
import sys
import threading
import warnings
from argparse import SUPPRESS
from typing import Any

from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from django.core.management.base import CommandParser

from mvweb.celery import QUEUES
from mvweb.management.base import MvwebCommand
from mvweb.services import jobs
from search.encoders.device import gpu_name
from worker.tasks import app


class Command(MvwebCommand):
    help = "Run one more worker. `serve` starts two by itself."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queue", action="append", choices=QUEUES, help="default: all")
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *, queue: list[str] | None, supervised: bool, **_: Any) -> None:
        if supervised:
            threading.Thread(target=_die_with_supervisor, daemon=True).start()
        if "gpu" in (queue or QUEUES) and gpu_name():
            os.environ.setdefault("MVWEB_RUNTIME", "tensorflow")
        jobs.prepare_broker()
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        # The warning about running as root concerns pickle, and these messages are JSON.
        warnings.simplefilter("ignore", SecurityWarning)
        # After each lost connection, Celery would announce a change in its next major version.
        warnings.simplefilter("ignore", CPendingDeprecationWarning)
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", f"--queues={','.join(queue or QUEUES)}", *alone])


def _die_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes however the supervisor ends.
    os.killpg(0, signal.SIGKILL)
