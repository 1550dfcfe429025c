"""Grows a benchmark's catalogue with generated rows and vectors. They have no picture files."""

import uuid

import numpy as np

from evaluation.speed.installation import Installation
from mvweb.models import Catalog, Change
from mvweb.services.catalog import catalogs, differences, rosters, writing
from mvweb.services.catalog.contents import Details, Picture, ProductState
from mvweb.services.indexes import index_files, indexing, vector_stores
from mvweb.services.storage.database import migrate_if_needed
from search.arrays import unit
from search.auto.records import AutoModel, AutoViews
from search.corpus import Progress
from search.parallel import batched
from search.pipeline.layout import Members
from search.pipeline.method import Segment

VIEWS_EACH = 5


def grow(installation: Installation, name: str, count: int) -> None:
    """Run `fill` in a process of that installation."""
    installation.run("shell", "-c", f"from {__name__} import fill; fill({name!r}, {count})")


def clear_away(installation: Installation) -> None:
    """Its collections in a Milvus server would outlast its folder."""
    installation.run("shell", "-c", f"from {__name__} import drop_indexes; drop_indexes()")


def drop_indexes() -> None:
    migrate_if_needed()
    for catalog in Catalog.with_deleted.all():
        index_files.delete_all(catalog)


def fill(name: str, count: int) -> None:
    catalog = catalogs.find(name)
    generated = {
        f"generated-{n}": ProductState(
            Details(f"Generated {n}", f"Kind {n % 50}", {"size": f"M{n % 20}"}),
            tuple(Picture(uuid.uuid4().hex * 2, "") for _ in range(VIEWS_EACH)),
        )
        for n in range(count)
    }
    with writing.alone(catalog):
        writing.Write(catalog, Change.Kind.EDIT, "", differences.between({}, generated)).apply()

    row, random = catalog.indexes.get(), np.random.default_rng(0)
    index = index_files.open_index(row)
    model, [(members, real)] = index.fitted, index.segments
    assert isinstance(model, AutoModel)
    assert isinstance(real, AutoViews)
    added = np.setdiff1d(rosters.view_ids(catalog).numbers, members.views)
    for ids in np.array_split(
        added.reshape(count, -1), -(-len(added) // indexing.VIEWS_PER_SEGMENT)
    ):
        views = Members.of(indexing.corpus_views(catalog, ids.ravel()))
        segment = Segment(views, _relatives(model, real, len(ids), random))
        row.segments.append(index_files.save_segment(row, segment))
    row.fitted_segments = len(row.segments)
    row.stored_rows = dict.fromkeys(row.stored_rows, vector_stores.NEVER_WHOLE)
    row.save()
    indexing.update(catalog, row.method, Progress())  # It finds Milvus short, and fills it.


def _relatives(
    model: AutoModel, real: AutoViews, count: int, random: np.random.Generator
) -> AutoViews:
    """Each product is a far relative of a real view, and its views are near each other."""
    known, width = real.vectors.shape
    like = random.integers(known, size=count).repeat(VIEWS_EACH)
    grown = AutoViews.from_arrays({name: rows[like] for name, rows in real.to_arrays().items()})
    for part in batched(range(len(like)), 1000 * VIEWS_EACH):
        noise = unit(random.standard_normal((len(part), width), np.float32))
        shared = noise[::VIEWS_EACH].repeat(VIEWS_EACH, axis=0)
        vectors = unit(grown.vectors[part] + 1.5 * shared + noise)
        grown.vectors[part], grown.sketches[part] = vectors, model.sketches(vectors)
    return grown
