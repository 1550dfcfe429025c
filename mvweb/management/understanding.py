"""How a source was understood, as text, with the option that changes each guess."""

from collections.abc import Iterator

from mvweb.services.imports.report import Report

ROLE_WIDTH = len("description")


def column_lines(report: Report) -> Iterator[str]:
    for table in report.tables:
        yield f"The columns of {table.name}, which --column ROLE=TITLE changes:"
        for column in table.columns:
            if column.samples:
                samples = ", ".join(map(repr, column.samples))
                yield f"  {column.role:{ROLE_WIDTH}} {column.title}: {samples}"


def guess_lines(report: Report) -> Iterator[str]:
    for choice, _, sentence in report.guesses:
        yield f"{sentence} If that is wrong, add --{choice.replace('_', '-')}."
    for table in report.tables:
        judged = [f"{one.role}={one.title}" for one in table.columns if one.basis == "cells"]
        if judged:
            yield f"{table.name}: judged by their cells, {', '.join(judged)}. See --column."
