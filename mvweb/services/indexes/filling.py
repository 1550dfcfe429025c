"""Grows a benchmark's catalogue with generated rows and vectors. They have no picture files."""

import uuid

import numpy as np

from mvweb.models import Catalog, Change
from mvweb.services.catalog import catalogs, differences, writing
from mvweb.services.catalog.contents import Details, Picture, ProductState
from mvweb.services.indexes import index_files, indexing
from search.arrays import take_rows, unit
from search.auto import names
from search.corpus import Progress
from search.parallel import batched

VIEWS_EACH = 5


def fill(catalog: Catalog, count: int) -> None:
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
    real, rows = index_files.load(row.segments[0]), catalogs.views_of(catalog).order_by("pk")
    views, owners = np.array(rows.values_list("pk", "product")).T
    known, width = real["vectors"].shape
    # Each product is a far relative of a real view, and its views are near each other.
    like = np.concatenate([np.arange(known), random.integers(known, size=count).repeat(VIEWS_EACH)])
    vectors = take_rows([real["vectors"]], like)
    for part in batched(range(known, len(views)), 1000 * VIEWS_EACH):
        noise = unit(random.standard_normal((len(part), width), np.float32))
        own = noise[::VIEWS_EACH].repeat(VIEWS_EACH, axis=0)
        vectors[part] = unit(vectors[part] + 1.5 * own + noise)
    made = {"views": views, "products": owners, "vectors": vectors}
    if "name_tags" in real:
        made["name_tags"] = names.tags(view.name for view in indexing.corpus_views(catalog))
    made |= {name: real[name][like] for name in real.keys() - made.keys()}
    row.segments, row.stored_rows = (
        [index_files.save(row, made)],
        dict.fromkeys(row.stored_rows, 10**9),
    )
    row.save()
    indexing.update(catalog, row.method, Progress())  # It finds Milvus short, and fills it.
