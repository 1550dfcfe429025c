"""What the trials of `auto` found out about a catalogue, for its page."""

from typing import Any

from evaluation.statistics import wilson_interval
from mvweb.models import ActiveIndex
from mvweb.services.catalog import catalogs
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import index_files
from search.auto.records import AutoModel

ENOUGH_PRODUCTS = 10


def report(row: ActiveIndex) -> dict[str, Any] | None:
    if row.format != index_files.FORMAT or not row.fitted:
        return None
    try:
        model = AutoModel.from_arrays(index_files.load(row.fitted))
    except NoIndexError:
        return None  # The next search notices, and has it rebuilt.
    if model.quality is None:
        return None
    is_right, pairs = model.quality.is_right, model.quality.confused.tolist()
    tried, rate = model.quality.products, is_right.sum() / max(len(is_right), 1)
    products = catalogs.with_covers(row.catalog.products.all()).in_bulk(
        model.quality.confused.ravel().tolist()
    )
    return {
        "encoder": row.catalog.trained.filter(is_encoder=True).first(),
        "queries": len(is_right),
        "real_queries": int(model.quality.is_real.sum()),
        "products": tried,
        "enough_products": ENOUGH_PRODUCTS,
        # Trials of one product rise and fall together, so each product counts once.
        "accuracy": (rate, *wilson_interval(rate, tried)) if tried >= ENOUGH_PRODUCTS else None,
        "confused": [[products[pk] for pk in pair] for pair in pairs if products.keys() >= {*pair}],
    }
