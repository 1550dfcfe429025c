"""Differences as text: a line for each product, and under it what becomes of its parts."""

from collections.abc import Iterable, Iterator

from mvweb.services.catalog.differences import Difference


def difference_lines(differences: Iterable[Difference]) -> Iterator[str]:
    for difference in differences:
        mark = "+" if difference.is_new else "-" if difference.is_removed else "~"
        yield f"{mark} {difference.key}"
        for label, old, new in difference.fields:
            values = f"{old!r} -> {new!r}" if difference.is_changed else repr(old or new)
            yield f"    {label}: {values}"
        for picture in difference.removed_pictures:
            kind = "confirmed photo" if picture.is_confirmed else "picture"
            yield f"    removed {kind}: {picture.file_name}"
        for picture in difference.added_pictures:
            kind = "link, not downloaded yet" if picture.is_new_link else "picture"
            yield f"    new {kind}: {picture.file_name}"
