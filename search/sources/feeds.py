"""Reads an RSS or Atom product feed into the rows that a text feed would give."""

import io
from collections import defaultdict
from xml.etree import ElementTree

from search.errors import InputError
from search.sources.files import File
from search.sources.tables import Row, UnknownTableError

GOOGLE = "{http://base.google.com/ns/1.0}"


def read_feed(file: File) -> list[Row]:
    data, rows = file.read().data, list[Row]()
    try:
        # The parser fetches no external entity, and limits how far internal ones expand.
        for _, element in ElementTree.iterparse(io.BytesIO(data.lstrip())):
            if element.tag.rpartition("}")[2] in {"item", "entry"}:
                rows.append(Row(f"{file.name}, item {len(rows) + 1}", _cells(element)))
                element.clear()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file.name}: not readable XML ({error})") from error
    if not any(row["image_link"] for row in rows):
        raise UnknownTableError(f"{file.name}: not a product feed, since it has no g:image_link")
    return rows


def _cells(item: ElementTree.Element) -> dict[str, str]:
    ours, others = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for child in item:
        if text := (child.text or "").strip():
            fields = ours if child.tag.startswith(GOOGLE) else others
            fields[child.tag.rpartition("}")[2]].append(text)
    return {name: ", ".join(texts) for name, texts in (others | ours).items()}
