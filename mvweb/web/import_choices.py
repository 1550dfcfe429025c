"""The part of a preview that shows how the source was read, and lets an editor change that."""

from dataclasses import asdict
from typing import Any, NamedTuple

from mvweb.models import Job
from mvweb.services.imports import remembered, uploads
from search.sources.choices import Choices
from search.sources.decoding import CODE_PAGES
from search.sources.folders import TOP_FOLDERS
from search.sources.roles import Role

ROLE_LABELS = {
    Role.KEY: "Item number",
    Role.NAME: "Name",
    Role.CATEGORY: "Category",
    Role.PICTURES: "Pictures",
    Role.CODES: "Barcode or part number",
    Role.PRICE: "Price",
    Role.CURRENCY: "Currency",
    Role.LINK: "Link to its page",
    Role.DESCRIPTION: "Description",
    Role.PUBLISHED: "Published or not",
    Role.PARENT: "Variant of",
    Role.ATTRIBUTE: "Other detail",
    Role.IGNORED: "Not imported",
}
QUESTIONS = {
    "encoding": "The table's alphabet",
    "name_encoding": "The file names' alphabet",
    "top_folder": "The top folder",
}
OPTIONS = {**CODE_PAGES, "top_folder": TOP_FOLDERS}


class Question(NamedTuple):
    field: str
    label: str
    value: str
    options: list[tuple[str, str]]
    # What the present answer leads to.
    outcome: str


def context(preview: Job) -> dict[str, Any]:
    return {
        "tables": _tables(preview),
        "roles": list(ROLE_LABELS.items()),
        "questions": _questions(preview),
        "base_url": uploads.choices_of(preview).base_url,
    }


def answered(preview: Job, form: dict[str, Any], sent: set[str]) -> Choices:
    """The preview's choices, with whatever the form has changed. `sent` has its fields' names."""
    choices = uploads.choices_of(preview)
    columns = [column for table in _tables(preview) for column in table["columns"]]
    roles = [
        (role, column["title"])
        for column, role in zip(columns, form["role"] or (), strict=False)
        if role and (role != column["role"] or column["basis"] == "unclear")
    ]
    shown = {question.field: question.value for question in _questions(preview)}
    shown["base_url"] = choices.base_url
    others = {name: form[name] for name in shown.keys() & sent if form[name] != shown[name]}
    if form["choice"] in {"suffix", "file"}:
        others["grouping"] = form["choice"]
    return remembered.changed(choices, roles, others)


def _tables(preview: Job) -> list[dict[str, Any]]:
    """An empty column has nothing to decide."""
    return [
        table | {"columns": [column for column in table["columns"] if column["samples"]]}
        for table in preview.result.get("tables", [])
    ]


def _questions(preview: Job) -> list[Question]:
    """A choice that made the reading fail has no guess, and is offered all the same."""
    chosen = asdict(uploads.choices_of(preview)) if preview.error else {}
    answers = {field: (chosen[field], "") for field in QUESTIONS if chosen.get(field)}
    answers |= {field: (value, text) for field, value, text in preview.result.get("guesses", [])}
    return [
        Question(
            field,
            QUESTIONS[field],
            value,
            list(({value: value} | {**OPTIONS[field]}).items()),
            text,
        )
        for field, (value, text) in answers.items()
        if field in QUESTIONS
    ]
