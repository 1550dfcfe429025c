"""A user of a running server: of its API by a token, and of its pages by a login."""

import os
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import requests

from evaluation.speed.installation import Installation, Server
from search.images import Photo


class Client:
    def __init__(self, mvweb: Installation, server: Server) -> None:
        self.server, self.session, password = server, requests.Session(), os.urandom(16).hex()
        self.token = mvweb.run("token", "create", "benchmark", "--role=editor").strip()
        self.session.headers["Authorization"] = f"Bearer {self.token}"
        account = ("createsuperuser", "--noinput", "--username=benchmark", "--email=a@localhost")
        mvweb.changed(DJANGO_SUPERUSER_PASSWORD=password).run(*account)
        self.get("/accounts/login/")
        self.post("/accounts/login/", username="benchmark", password=password)

    def get(self, path: str) -> requests.Response:
        return self._checked(self.session.get(self.server.url + path))

    def post(self, path: str, files: Any = None, **fields: Any) -> requests.Response:
        headers = {"X-CSRFToken": self.session.cookies["csrftoken"]}
        url = self.server.url + path
        return self._checked(self.session.post(url, fields, files=files, headers=headers))

    def search(self, catalog: str, photos: Sequence[Photo], **options: Any) -> None:
        self.post(f"/api/v1/catalogs/{catalog}/search", _unseen("photos", photos), **options)

    def search_by_words(self, catalog: str, text: str) -> None:
        self.post(f"/api/v1/catalogs/{catalog}/search", text=text)

    def similar(self, catalog: str, key: str) -> None:
        self.get(f"/api/v1/catalogs/{catalog}/products/{quote(key)}/similar")

    def search_on_page(self, catalog: str, photos: Sequence[Photo]) -> None:
        self.post("/search/", _unseen("photos", photos), catalog=catalog)

    def add_product(self, catalog: str, photos: Sequence[Photo]) -> None:
        """Until it is searchable, and a search has found the new index."""
        path, key = f"/api/v1/catalogs/{catalog}/products", os.urandom(8).hex()
        job = self.post(path, _unseen("pictures", photos), product=key).json()["job"]
        while self.get(f"/api/v1/jobs/{job}").json()["ended"] is None:
            time.sleep(0.03)
        self.search(catalog, photos[:1])

    @staticmethod
    def _checked(reply: requests.Response) -> requests.Response:
        reply.raise_for_status()
        return reply


def _unseen(field: str, photos: Sequence[Photo]) -> list[Any]:
    """Decoders ignore bytes after a picture's end, and no cache knows the file with them."""
    return [(field, (photo.name, photo.data + os.urandom(8))) for photo in photos]
