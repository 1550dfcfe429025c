"""An mvweb with a data folder of its own, driven from outside as a user would."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import requests

from search.errors import InputError
from search.images import Photo


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    url: str

    def search(self, token: str, catalog: str, photos: Sequence[Photo], **options: Any) -> Any:
        reply = requests.post(
            f"{self.url}/api/v1/catalogs/{catalog}/search",
            headers={"Authorization": f"Bearer {token}"},
            files=[("photos", (photo.name, photo.data)) for photo in photos],
            data=options,
            timeout=600,
        )
        if not reply.ok:
            raise InputError(f"The search failed with {reply.status_code}: {reply.text[:300]}")
        return reply.json()


@dataclass(frozen=True)
class Installation:
    home: Path
    settings: Mapping[str, str] = field(default_factory=dict)

    def changed(self, **settings: str) -> Installation:
        return Installation(self.home, {**self.settings, **settings})

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        # Nothing that points at the user's own data or services is passed on.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("MVWEB_") or name == "MVWEB_CACHE"
        }
        return subprocess.Popen(
            [sys.executable, "-m", "mvweb", *map(str, arguments)],
            cwd=Path(__file__).parents[2],
            env={**inherited, "MVWEB_HOME": str(self.home), **self.settings},
            text=True,
            stdout=subprocess.PIPE,
            **options,
        )

    def run(self, *arguments: object) -> str:
        """A command's output."""
        process = self.start(*arguments, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        if process.returncode:
            raise InputError(f"mvweb {arguments[0]} failed: {errors.strip()}")
        return output

    @contextmanager
    def serve(self, *options: str) -> Iterator[Server]:
        with self.start("serve", "--port", 0, *options) as process:
            try:
                address = re.search(
                    r"http://[^/]+", process.stdout.readline() if process.stdout else ""
                )
                if address is None:
                    raise InputError("mvweb serve did not start")
                yield Server(process, address[0])
            finally:
                process.terminate()
