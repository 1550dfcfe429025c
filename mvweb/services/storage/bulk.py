"""Reads and writes many rows at once, which takes ten times as long through model instances.

Written values are passed to the driver as they are, so a JSON field takes text.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Aggregate, Model, QuerySet, TextField

from search.arrays import Array

Rows = Iterable[Sequence[object]]


class _Joined(Aggregate):
    """All values of a column in one text, with commas."""

    function = "GROUP_CONCAT"

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG(%(expressions)s::text, ',')")


def integers(rows: QuerySet[Any], *columns: str) -> list[Array]:
    """These columns, which are all in the same order. No row passes through Python by itself."""
    joined = {f"all_{name}": _Joined(name, output_field=TextField()) for name in columns}
    texts = rows.aggregate(**joined)
    return [np.fromstring(texts[name] or "", np.int64, sep=",") for name in joined]


def insert(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    names, marks = ", ".join(map(_quoted, columns)), ", ".join(["%s"] * len(columns))
    _for_each(f"INSERT INTO {_table(model)} ({names}) VALUES ({marks})", rows)


def update(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    """Each row has the values of these columns, and then its id."""
    assignments = ", ".join(f"{_quoted(column)} = %s" for column in columns)
    _for_each(f"UPDATE {_table(model)} SET {assignments} WHERE id = %s", rows)


def delete(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    """Delete what has a row's values in these columns. Nothing cascades."""
    conditions = " AND ".join(f"{_quoted(column)} = %s" for column in columns)
    _for_each(f"DELETE FROM {_table(model)} WHERE {conditions}", rows)


def _for_each(statement: str, rows: Rows) -> None:
    if listed := list(rows):
        with connection.cursor() as cursor:
            cursor.executemany(statement, listed)  # type: ignore[arg-type]


def _table(model: type[Model]) -> str:
    return _quoted(model._meta.db_table)


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
