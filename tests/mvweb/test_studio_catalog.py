"""The default index of a studio catalogue as it changes, with the real encoder."""

import csv

import pytest

from mvweb.models import Catalog
from mvweb.services.access import tokens
from mvweb.services.catalog import catalogs
from mvweb.services.indexes import open_indexes
from search.auto.method import AUTO
from search.auto.scorer import AutoScorer
from search.encoders.text import TextEncoder
from search.images import Photo
from search.pipeline.vectors import VectorScorer
from tests.mvweb.shop import search
from tests.remembering import remember_features

pytestmark = pytest.mark.real


@pytest.fixture
def fruit(mvweb, data, settings, tmp_path, monkeypatch):
    """The first 28 studio pictures."""
    remember_features(monkeypatch)
    settings.MVWEB = settings.MVWEB.model_copy(update={"encoder": AUTO.checkpoint})
    with (data / "grocery-studio.csv").open() as file:
        rows = [f"{key},{kind},{data / image}" for key, kind, image in csv.reader(file)][1:29]
    (tmp_path / "fruit.csv").write_text("\n".join(["product,category,image", *rows]))
    mvweb("ingest", tmp_path / "fruit.csv", "--catalog=fruit")
    return Catalog.objects.get()


def test_names_help_follow_a_rename_and_are_encoded_once(
    fruit, mvweb, data, client, work, monkeypatch, tmp_path
):
    mangoes = [Photo.from_path(one) for one in sorted(data.glob("grocery/train/*/Mango/*"))[::4]]
    token = tokens.create("till", is_editor=True)

    def right(**settings):
        answers = [search(fruit, [one], settings=settings) for one in mangoes]
        return sum(answer.results[0].product.key == "Mango" for answer in answers)

    def rename(name, category):
        reply = client.patch(
            "/api/v1/catalogs/fruit/products/Mango",
            {"name": name, "category": category},
            "application/json",
            headers={"Authorization": f"Bearer {token}"},
        )
        assert reply.status_code == 200
        work()

    named, first = right(), fruit.indexes.get()
    assert named > right(name_weight=0)

    seen, embed = [], TextEncoder.embed
    monkeypatch.setattr(
        TextEncoder, "embed", lambda self, texts: seen.extend(texts) or embed(self, texts)
    )
    rename("X-1047", "")
    assert right() < named
    rename("", "Mango")
    assert right() == named
    assert fruit.indexes.get().version == first.version
    assert sorted(open_indexes.active_index(fruit, "auto").layout.views) == sorted(
        catalogs.views_of(fruit).values_list("pk", flat=True)
    )

    # An index that was built without names serves as it is, and gains them at its next update.
    del first.segments[0]["content.names"]
    first.save()
    assert right() == right(name_weight=0)
    mvweb("ingest", tmp_path / "fruit.csv", "--catalog=fruit")
    assert right() == named
    assert seen == ["X 1047"]


@pytest.fixture
def shots(data):
    return lambda key: sorted(data.glob(f"grocery/train/**/{key}_*"))


def test_phone_photos_of_one_product_do_not_attract_the_others_queries(
    fruit, mvweb, shots, tmp_path
):
    keys = fruit.products.exclude(key="Lime").values_list("key", flat=True)
    queries = {key: [Photo.from_path(shots(key)[0])] for key in keys}

    def right():
        answers = {key: search(fruit, photos) for key, photos in queries.items()}
        return sum(answer.results[0].product.key == key for key, answer in answers.items())

    before = right()
    rows = [f"Lime,{shot}" for shot in shots("Lime")[:3]]
    (tmp_path / "more.csv").write_text("\n".join(["product,image", *rows]))
    mvweb("ingest", tmp_path / "more.csv", "--catalog=fruit")
    assert right() >= before - 2
    assert search(fruit, [Photo.from_path(shots("Lime")[9])]).results[0].product.key == "Lime"


def test_products_without_a_phone_photo_are_put_level_with_those_that_have_one(
    fruit, mvweb, shots, tmp_path, monkeypatch
):
    keys = sorted(fruit.products.values_list("key", flat=True))
    rows = [f"{key},{shots(key)[0]}" for key in keys[::2]]
    (tmp_path / "more.csv").write_text("\n".join(["product,image", *rows]))
    mvweb("ingest", tmp_path / "more.csv", "--catalog=fruit")
    queries = [(key, Photo.from_path(one)) for key in keys[1::2] for one in shots(key)[:12:4]]

    def right():
        return sum(search(fruit, [one]).results[0].product.key == key for key, one in queries)

    levelled = right()
    monkeypatch.setattr(AutoScorer, "score", VectorScorer.score)
    assert levelled > right()
