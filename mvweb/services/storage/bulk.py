"""Writes many rows at once. Model instances would hold the database's write lock ten times as long.

The values are passed to the driver as they are, so a JSON field takes text.
"""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import Model

Rows = Iterable[Sequence[object]]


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
