"""From what a cell says of a picture to its file or its link."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import quote, urljoin, urlsplit

from search.errors import InputError
from search.sources.files import File
from search.sources.listing import BareLink, Link
from search.sources.roles import folded

STARTS_WITH_HOST = re.compile(
    r"(([\w-]+\.)+[a-z]{2,}|\d+(\.\d+){3}|localhost(?=:))(:\d+)?/", re.IGNORECASE | re.ASCII
)


class Locator:
    def __init__(
        self, table: File, base_url: str = "", origin: str = "", neighbours: Sequence[str] = ()
    ) -> None:
        """`origin` is the table's own URL, and `neighbours` are the files that came with it."""
        self._table, self._neighbours = table, neighbours
        self._base_url, self._origin = base_url, origin
        # The paths that were found only in another folder than the table says.
        self.moved: list[str] = []

    def locate(self, reference: str, picture_folder: str = "") -> File | Link | str:
        """A URL stays as it is."""
        if is_url(reference):
            return reference
        if reference.startswith("//"):
            return BareLink(f"https:{reference}")
        path, is_hosted = reference.replace("\\", "/"), STARTS_WITH_HOST.match(reference)
        has_alternative = self._neighbours or self._base_url or self._origin or is_hosted
        # Looking for a file takes time, so it is left to its reading if nothing depends on it.
        if (has_alternative or path.startswith("/")) and (file := self._file(path)):
            return file
        if is_hosted:
            return BareLink(f"https://{path}")
        if self._base_url:
            return Link(_under(self._base_url, path, picture_folder))
        return Link(urljoin(self._origin, path)) if self._origin else self._table.beside(path)

    def page(self, folder: str, key: str) -> str:
        """The link to a product's page, if the shop's address and its folder are known."""
        return (
            urljoin(self._base_url, f"/{folder}/{quote(key)}") if self._base_url and folder else ""
        )

    def _file(self, path: str) -> File | None:
        files = self._table.files
        for relative in dict.fromkeys([path, path.lstrip("/")]):
            if found := files.find(self._table.beside(relative).name):
                return File(files, found)
        # A table often gives only the end of a path, or its place on another computer.
        wanted = "/" + folded(path).lstrip("/")
        fitting = [
            name
            for name in self._by_base_name.get(posixpath.basename(wanted), ())
            if (held := f"/{folded(name)}").endswith(wanted) or wanted.endswith(held)
        ]
        if len(fitting) != 1:
            return None
        self.moved.append(f"{path} as {fitting[0]}")
        return File(files, fitting[0])

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._neighbours:
            names[posixpath.basename(folded(name))].append(name)
        return names


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def link_to(address: str) -> Link:
    """For an address that cannot be a path."""
    address = address.strip()
    if is_url(address):
        return Link(address)
    if not STARTS_WITH_HOST.match(address := address.removeprefix("//")):
        raise InputError(f"{address[:200]!r} is not an http or https link")
    return BareLink(f"https://{address}")


def _under(base_url: str, path: str, picture_folder: str) -> str:
    base = base_url.rstrip("/")
    folder = urlsplit(base).path
    if not folder and picture_folder and picture_folder not in path:
        base = f"{base}/{picture_folder}"
    elif folder and path.startswith(f"{folder}/"):
        base = base.removesuffix(folder)
    return f"{base}/{path.lstrip('/')}"
