"""Receives an uploaded folder as one archive, so that thousands of files need one file handle."""

import tempfile
import zipfile
from collections.abc import Callable
from functools import wraps
from typing import IO, Any
from urllib.parse import unquote

from django.conf import settings
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from search.errors import InputError

# Django drops the folders from a file's name, so the page sends the path as the field's name.
PATH_FIELD = "path:"


class Packer(FileUploadHandler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self._file, self._zip = file, zipfile.ZipFile(file, "w")
        self._member: IO[bytes] | None = None

    def new_file(self, field_name: str, file_name: str, *args: Any, **kwargs: Any) -> None:
        path = field_name.removeprefix(PATH_FIELD) if field_name.startswith(PATH_FIELD) else ""
        self._member = self._zip.open(unquote(path) or file_name, "w", force_zip64=True)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        if self._member:
            self._member.write(raw_data)

    def file_complete(self, file_size: int) -> None:
        if self._member:
            self._member.close()

    def close(self) -> None:
        self.file_complete(0)
        self._zip.close()

    def archive(self, folder_name: str = "") -> tuple[str, IO[bytes]]:
        """A label, and a zip of what was uploaded. One uploaded zip stays as it is."""
        names = self._zip.namelist()
        self.close()
        if not names:
            raise InputError("Choose a file or a folder")
        if len(names) == 1 and names[0].lower().endswith(".zip"):
            return names[0], zipfile.ZipFile(self._file).open(names[0])
        return names[0] if len(names) == 1 else folder_name or "the uploaded folder", self._file


def packing_uploads(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Give a view the `Packer` of its request, which must be in place before the CSRF check."""

    @csrf_exempt
    @wraps(view)
    def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
        with tempfile.TemporaryFile(dir=settings.MVWEB.home) as file:
            packer = Packer(file)
            request.upload_handlers = [packer]
            try:
                return csrf_protect(view)(request, packer, **arguments)
            finally:
                packer.close()

    return wrapped
