"""What an evaluation keeps, so that it outlives its query set, its products and its models."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from evaluation import tables
from evaluation.queries import Query
from evaluation.runs import Run
from mvweb.models import Catalog, EvaluatedPicture, Evaluation
from mvweb.services.catalog import catalogs
from mvweb.services.indexes import presets
from mvweb.services.storage import garbage, pictures
from mvweb.services.storage.pictures import STORE
from search.corpus import View
from search.encoders.encoder import Encoder
from search.errors import InputError
from search.pipeline.method import AnyMethod


class Shown(NamedTuple):
    """A product as it was at the time. Its picture is None if that has been erased."""

    key: str
    title: str
    category: str = ""
    picture: str | None = None


class Gallery:
    """The pictures and names on an evaluation's pages."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self._kept = set(evaluation.pictures.values_list("picture", flat=True))

    def photo(self, picture: str) -> str | None:
        return picture if picture in self._kept else None

    def product(self, key: str) -> Shown:
        title, category, picture = self._evaluation.products.get(key, (key, "", ""))
        return Shown(key, title, category, self.photo(picture))

    def is_right(self, query: Query, key: str) -> bool:
        if self._evaluation.relevance == "product":
            return key == query.product
        return bool(query.category) and self.product(key).category == query.category

    def right_answer(self, query: Query) -> Shown | None:
        """By category, one product stands for all that are right."""
        known = self._evaluation.products
        right = (key for key in (query.product, *known) if key in known)
        return next((self.product(key) for key in right if self.is_right(query, key)), None)


def queries_of(evaluation: Evaluation) -> list[Query]:
    return [Query(*query) for query in evaluation.queries]


def listed(catalog: Catalog, views: Sequence[View]) -> list[tuple[str, str, str]]:
    """Each view's product, file name and picture."""
    rows = catalogs.views_of(catalog).values_list("pk", "product__key", "file_name", "picture")
    wanted = {view.id for view in views}
    return [(key, file_name, picture) for pk, key, file_name, picture in rows if pk in wanted]


def keep_shown(
    evaluation: Evaluation, runs: Sequence[Run], products: dict[str, tuple[str, str, str]]
) -> None:
    """Of all the `products`, with their titles, categories and pictures, those that pages show."""
    queries = queries_of(evaluation)
    examples = {category: key for key, (_, category, _) in reversed(products.items())}
    keys = {query.product for query in queries} | {examples.get(one.category) for one in queries}
    for run in runs:
        for at in range(len(queries)):
            keys.update(key for attempt in run.outcomes.attempts(at) for key in attempt.returned)
    evaluation.products |= {key: product for key, product in products.items() if key in keys}
    evaluation.save(update_fields=["products"])
    shown = {picture for _, _, picture in evaluation.products.values()}
    shown.update(picture for query in queries for picture in query.pictures)
    EvaluatedPicture.objects.bulk_create(
        (EvaluatedPicture(evaluation=evaluation, picture=picture) for picture in shown),
        ignore_conflicts=True,
    )


def keep_embeddings(evaluation: Evaluation, name: str, method: AnyMethod) -> None:
    """The network's own output, if the method has one. A picture that is gone has a row of NaN."""
    if not isinstance(encoder := method.extractor(), Encoder):
        return
    for part, rows in _embedded_rows(evaluation).items():
        present = [at for at, row in enumerate(rows) if STORE.has(row["picture"])]
        features = STORE.features(encoder, [rows[at]["picture"] for at in present])
        vectors = np.array([picture.embedding for picture in features], np.float32, ndmin=2)
        embeddings = np.full((len(rows), vectors.shape[1]), np.nan, np.float32)
        embeddings[present] = vectors[: len(present)]
        with tempfile.TemporaryFile(dir=settings.MVWEB.home) as file:
            np.save(file, embeddings)
            default_storage.save(f"{evaluation.folder}/{_file_name(name, part)}", File(file))


def embeddings_zip(evaluation: Evaluation) -> bytes:
    """For the views and for the queries, each method's embeddings and a CSV that names the rows."""
    buffer, methods = io.BytesIO(), dict(evaluation.runs.values_list("method", "settings"))
    with zipfile.ZipFile(buffer, "w") as archive, garbage.paused():
        for part, rows in _embedded_rows(evaluation).items():
            archive.writestr(f"{part}.csv", tables.as_csv(rows))
            for name, stored in methods.items():
                key = f"{evaluation.folder}/{_file_name(name, part)}"
                # An evaluation from the first release has none, and its model may be gone.
                with suppress(InputError, FileNotFoundError):
                    if not default_storage.exists(key):
                        keep_embeddings(evaluation, name, presets.restored(name, stored))
                    with (
                        default_storage.open(key) as source,
                        archive.open(_file_name(name, part), "w", force_zip64=True) as member,
                    ):
                        shutil.copyfileobj(source, member)
    return buffer.getvalue()


def erase(catalog: Catalog, erased: Iterable[str]) -> None:
    """An editor wants these pictures gone for good, unless the catalogue has them again."""
    rows = EvaluatedPicture.objects.filter(evaluation__catalog=catalog, picture__in=erased)
    rows.exclude(picture__in=catalogs.views_of(catalog).values("picture")).delete()


@transaction.atomic
def delete(evaluations: QuerySet[Evaluation]) -> None:
    """With whatever only they have kept."""
    kept = EvaluatedPicture.objects.filter(evaluation__in=evaluations)
    pictures.free(kept.values_list("picture", flat=True))
    garbage.discard(evaluation.folder for evaluation in evaluations.only("pk"))
    evaluations.delete()


def _embedded_rows(evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
    return {
        "views": [
            {"product": key, "file": file_name, "picture": picture}
            for key, file_name, picture in evaluation.views
        ],
        "queries": [
            {"query": query.name, "product": query.product, "picture": picture}
            for query in queries_of(evaluation)
            for picture in query.pictures
        ],
    }


def _file_name(method: str, part: str) -> str:
    return f"{method.replace(':', '-')}-{part}.npy"  # Windows allows no colon.
