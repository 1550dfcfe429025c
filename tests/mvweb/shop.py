"""Steps that tests of a catalogue share."""

import html
import re

from django.core.files.uploadedfile import SimpleUploadedFile

from mvweb.models import Catalog, Feedback, Job, View
from mvweb.services.catalog import feedback
from mvweb.services.catalog.filters import Condition
from mvweb.services.query import searching
from mvweb.services.query.question import Question
from mvweb.services.storage.pictures import STORE
from tests.helpers import zipped

ODD_NAMES = ["007", "=SUM(1)", "<b>x</b>", 'a"b', "蜡烛"]


def held(name="shop"):
    """Each product's name, category, attributes and pictures, once the counts are checked."""
    catalog = Catalog.objects.get(name=name)
    products = list(catalog.products.prefetch_related("views"))
    views = View.objects.filter(product__catalog=catalog)
    assert (catalog.product_count, catalog.view_count) == (len(products), len(views))
    assert all(STORE.has(view.picture) for view in views)
    return {
        product.key: (
            product.name,
            product.category,
            product.attributes,
            [(view.picture, view.is_confirmed) for view in product.views.all()],
        )
        for product in products
    }


def search(catalog, photos=(), method="auto", where=(), **options):
    catalog.refresh_from_db()
    conditions = [Condition(*condition) for condition in where]
    return searching.search(Question(catalog, photos, method=method, where=conditions, **options))


def keys(answer):
    return [result.product.key for result in answer.results]


def first_key(photos, name="shop", **options):
    return keys(search(Catalog.objects.get(name=name), photos, **options))[0]


def confirm_and_add(key, photo, name="shop"):
    """The digest of the confirmed photo that the product now has."""
    copies = feedback.copies_to_keep([photo])
    row, _ = feedback.confirm(Catalog.objects.get(name=name), "", copies, key)
    feedback.turn_into_views(row, key)
    return copies[0].digest


def queued_feedback():
    feedback._writer.submit(int).result()  # A busy machine may still be writing the last search.
    return [(row.product_key, row.photos.count()) for row in Feedback.objects.order_by("pk")]


def upload(client, files, name="shop", sync=True):
    """The preview's job, which has not run yet."""
    form = {"catalog": name, "file": SimpleUploadedFile("export.zip", zipped(files))}
    address = client.post("/import/", form | ({"sync": "on"} if sync else {})).json()["next"]
    return Job.objects.get(pk=address.split("/")[2])


def words(reply):
    """A page's text, without its markup."""
    assert reply.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", reply.text)).split())
