"""Feedback and query sets name products by key, and so must follow one that gets another."""

from collections.abc import Mapping, Sequence
from typing import Any

from mvweb.models import Catalog, Feedback, QueryPhoto

# A table, a row's id in it, and a key.
Label = tuple[str, int, str]

TABLES: dict[str, tuple[Any, str, str]] = {
    "feedback": (Feedback.objects, "catalog", "product_key"),
    "queries": (QueryPhoto.objects, "query_list__catalog", "product"),
}


def following(catalog: Catalog, new_keys: Mapping[str, str]) -> list[Label]:
    """The labels that the rows should have once each of these keys has become the new one."""
    return [
        (table, pk, new_keys[key])
        for table, (rows, owner, column) in TABLES.items()
        for pk, key in rows.filter(**{owner: catalog}).values_list("pk", column)
        if key in new_keys
    ]


def relabel(labels: Sequence[Label]) -> list[Label]:
    """Gives the labels that would take it back."""
    earlier = []
    for table, pk, key in labels:
        rows, _, column = TABLES[table]
        earlier += [(table, pk, old) for old in rows.filter(pk=pk).values_list(column, flat=True)]
        rows.filter(pk=pk).update(**{column: key})
    return earlier
