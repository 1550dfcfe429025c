import csv
import io

import pytest
from django.test import Client

from mvweb.models import Catalog
from mvweb.services.access import tokens
from tests.helpers import photo, saved, write
from tests.mvweb.shop import ODD_NAMES

ROWS = [
    ("product", "name", "category", "size", "gtin", "image"),
    *((name, name, "Odd > Names", name, "", f"{n}-0.jpg") for n, name in enumerate(ODD_NAMES)),
    *((f"S-{n}", "Écrou", "Screws", f"M{n}", "", "9-0.jpg") for n in range(20)),
    ("tea", "Tea", "Food", "", "036000291452", "7-0.jpg"),
]


@pytest.fixture
def parts(mvweb, tmp_path):
    """Five products with odd names, twenty twins, and a tea with a barcode."""
    table = io.StringIO()
    csv.writer(table).writerows(ROWS)
    saved(tmp_path, [photo(n) for n in range(10)])
    mvweb("ingest", write(tmp_path, {"a.csv": table.getvalue()}) / "a.csv", "--catalog=parts")
    return Catalog.objects.get()


@pytest.fixture
def api_of(transactional_db):
    """Gives a client with a new token, by default an editor's."""

    def client(name="test", is_editor=True, **limits):
        headers = {"Authorization": f"Bearer {tokens.create(name, is_editor, **limits)}"}
        return Client(enforce_csrf_checks=True, headers=headers)

    return client


@pytest.fixture
def api(catalog, api_of):
    return api_of()
