"""Turns a sheet's hyperlinks and pictures into cells, so that they are mapped like any others."""

from dataclasses import replace

from search.sources.roles import Role, role_of
from search.sources.tables.grid import Record, Table

PICTURES_TITLE = "Pictures in cells"


def with_attachments(table: Table) -> Table:
    """In a column of pictures or links, a hyperlink replaces its label. Others gain a column."""
    links, pictures, _ = table.grid.attachments
    if not (links or pictures):
        return table
    width = len(table.titles)
    first_row = table.sample[0].number if table.sample else 0
    linked = sorted({column for row, column in links if row >= first_row and column < width})
    replaced = [at for at in linked if role_of(table.titles[at]) in {Role.PICTURES, Role.LINK}]
    added = [column for column in linked if column not in replaced]

    def extended(record: Record) -> Record:
        row, cells = record.number, record.cells + [""] * (width - len(record.cells))
        for column in replaced:
            cells[column] = links.get((row, column), cells[column])
        extra = [links.get((row, column), "") for column in added]
        extra += ["\n".join(pictures.get(row, ()))] if pictures else []
        return record._replace(cells=cells[:width] + extra + cells[width:])

    titles = table.titles + [f"{table.labels[column]} (hyperlink)" for column in added]
    return replace(
        table,
        titles=titles + [PICTURES_TITLE] * bool(pictures),
        sample=list(map(extended, table.sample)),
        rest=map(extended, table.rest),
        preamble=table.preamble + ["a picture" for row in pictures if row < first_row],
    )
