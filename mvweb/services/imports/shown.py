"""The differences that a preview lists. They are in a file, since a table may have a million."""

import gzip
import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from mvweb.services.catalog.differences import Difference


@dataclass(frozen=True)
class Shown:
    """A stored list of differences, which a paginator can count and slice."""

    # Each preview gets a new file, so an editor's consent always refers to the list that was shown.
    key: str = ""
    length: int = 0

    @classmethod
    def stored(cls, folder: str, differences: Iterable[Difference]) -> Shown:
        key, length = f"{folder}/{uuid.uuid4().hex}.jsonl.gz", 0
        with tempfile.TemporaryFile(dir=settings.MVWEB.home) as file:
            with gzip.open(file, "wt", compresslevel=1) as lines:
                for difference in differences:
                    lines.write(json.dumps(difference.to_json()) + "\n")
                    length += 1
            default_storage.save(key, File(file))
        return cls(key, length)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Difference]:
        return map(_parsed, self._lines())

    def __getitem__(self, page: slice) -> list[Difference]:
        return list(map(_parsed, islice(self._lines(), page.start, page.stop)))

    def _lines(self) -> Iterator[bytes]:
        if self.length:
            # The preview may be discarded while it is being shown.
            with (
                suppress(FileNotFoundError),
                default_storage.open(self.key) as file,
                gzip.open(file) as lines,
            ):
                yield from lines


def _parsed(line: bytes) -> Difference:
    return Difference.from_json(*json.loads(line))
