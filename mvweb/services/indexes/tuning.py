"""What `auto` found out about a catalogue."""

from typing import Any

from evaluation.statistics import interval
from mvweb.models import ActiveIndex
from mvweb.services.catalog import catalogs
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import index_files
from search.auto.index import chosen_setting

REPORTED = ("setting", "right", "is_real", "confused")


def report(row: ActiveIndex) -> dict[str, Any] | None:
    if not row.fitted:
        return None
    try:
        fitted = index_files.load({name: row.fitted[name] for name in REPORTED})
    except NoIndexError:
        return None  # The next search notices, and has it rebuilt.
    right, pairs = fitted["right"], fitted["confused"].tolist()
    products = catalogs.with_covers(row.catalog.products.all()).in_bulk(
        [pk for p in pairs for pk in p]
    )
    return {
        **chosen_setting(fitted)._asdict(),
        "encoder": row.catalog.trained.filter(is_encoder=True).first(),
        "queries": len(right),
        "real_queries": int(fitted["is_real"].sum()),
        "accuracy": (right.mean(), *interval(right)) if len(right) else None,
        "confused": [
            [products[one] for one in pair] for pair in pairs if products.keys() >= {*pair}
        ],
    }
