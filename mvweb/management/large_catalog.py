"""Grows a benchmark's catalogue with generated rows and vectors. They have no picture files."""

import uuid

import numpy as np

from evaluation.speed.installation import Installation
from mvweb.models import Change
from mvweb.services.catalog import catalogs, differences, writing
from mvweb.services.catalog.contents import Details, Picture, ProductState
from mvweb.services.indexes import index_files, indexing
from search.arrays import unit
from search.auto.records import AutoViews
from search.corpus import Progress
from search.parallel import batched
from search.pipeline.layout import Members
from search.pipeline.method import Segment

VIEWS_EACH = 5


def grow(installation: Installation, name: str, count: int) -> None:
    """Run `fill` in a process of that installation."""
    installation.run("shell", "-c", f"from {__name__} import fill; fill({name!r}, {count})")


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
    [(_, real)] = index_files.open_index(row).segments
    assert isinstance(real, AutoViews)
    views, (known, width) = indexing.corpus_views(catalog), real.vectors.shape
    # Each product is a far relative of a real view, and its views are near each other.
    like = np.concatenate([np.arange(known), random.integers(known, size=count).repeat(VIEWS_EACH)])
    grown = AutoViews.from_arrays({name: rows[like] for name, rows in real.to_arrays().items()})
    for part in batched(range(known, len(views)), 1000 * VIEWS_EACH):
        noise = unit(random.standard_normal((len(part), width), np.float32))
        shared = noise[::VIEWS_EACH].repeat(VIEWS_EACH, axis=0)
        grown.vectors[part] = unit(grown.vectors[part] + 1.5 * shared + noise)
    row.segments = [index_files.save_segment(row, Segment(Members.of(views), grown))]
    row.stored_rows = dict.fromkeys(row.stored_rows, 10**9)
    row.save()
    indexing.update(catalog, row.method, Progress())  # It finds Milvus short, and fills it.
