"""Reads a file's tables of products into a listing."""

from collections.abc import Iterator, Sequence

from search.sources.choices import Choices, NotATableError
from search.sources.files import File
from search.sources.listing import Ending, Entry, Listing
from search.sources.products import cells, vision
from search.sources.products.assembling import Assembler
from search.sources.products.drafts import Draft
from search.sources.products.locating import Locator
from search.sources.products.mapping import Mapping, mapped, require_clear, shortened
from search.sources.products.platforms import OWN_EXPORT
from search.sources.roles import CATEGORIES, Role, folded, is_known
from search.sources.tables.attached import with_attachments
from search.sources.tables.grid import Grid, Table
from search.sources.tables.opening import grids

NAMED_ROWS = 10


def read_products(file: File, choices: Choices, locator: Locator) -> Listing:
    def is_title(cell: str) -> bool:
        return is_known(cell) or folded(cell) in {choices.key, *choices.roles} - {""}

    listing, mappings = Listing(), []
    for grid in grids(file, is_title, choices.encoding):
        listing.guesses += grid.guesses
        header = grid.header(is_title)
        known_titles, filled_cells = grid.fit(is_title)
        if known_titles < 2 and (table := vision.table_of(grid)):
            vision.read(table, file, locator, listing)
            return listing
        if filled_cells:
            mappings.append(mapped(with_attachments(_table(grid, header)), choices))

    drafts: dict[str, Draft] = {}
    used = _of_products(file, mappings, listing)
    confirmed = {pair for mapping in used for pair in _assemble(mapping, drafts, listing).confirmed}
    listing.kind = used[0].platform.kind
    _list(drafts, confirmed, used, file, locator, listing)
    return listing


def _table(grid: Grid, header: int) -> Table:
    """A first row that names a picture is no header, so the columns go by their numbers."""
    first = grid.head[header].cells
    if not any(map(cells.names_a_picture, first)):
        return Table.below(grid, header)
    start = next(
        at for at, record in enumerate(grid.head) if any(map(cells.names_a_picture, record.cells))
    )
    return Table.titled(grid, [""] * len(first), start, start)


def _of_products(file: File, mappings: Sequence[Mapping], listing: Listing) -> list[Mapping]:
    """The tables that list products. The others are left out, with the cause."""
    if not mappings:
        raise NotATableError(f"{file.label}: it has no rows")
    for mapping in mappings:
        if any(folded(column.label) == "query" and column.values for column in mapping.columns):
            raise NotATableError(f"{file.label}: a query set, since it has the column query")
    main = max(
        mappings,
        key=lambda one: (
            not one.table.grid.is_hidden and bool(one.keys or _has_pictures(one)),
            _has_pictures(one),
            bool(one.keys),
            len(one.columns),
        ),
    )
    used = []
    for mapping in mappings:
        if mapping is not main and (cause := _why_not_products(mapping, main)):
            listing.left_out.append(f"{mapping.table.grid.name}: {cause}")
        else:
            require_clear(mapping)
            used.append(mapping)
    return used


def _why_not_products(sheet: Mapping, main: Mapping) -> str:
    if sheet.table.grid.is_hidden:
        return "the sheet is hidden"
    if _has_pictures(sheet):
        return ""
    key = main.keys[0].label if main.keys else "key"
    if not sheet.keys or folded(sheet.keys[0].label) != folded(key):
        return f"it has neither pictures nor the column {key!r}"
    # Lists of categories have IDs too, and lists of sales name a product again and again.
    keys, is_like_main = sheet.keys[0].values, sheet.table.titles == main.table.titles
    if not is_like_main and (folded(key) == "id" or len(set(keys)) < len(keys)):
        return "it has no pictures, and does not seem to list these products"
    return ""


def _has_pictures(mapping: Mapping) -> bool:
    return bool(mapping.with_role(Role.PICTURES))


def _assemble(mapping: Mapping, drafts: dict[str, Draft], listing: Listing) -> Assembler:
    table, assembler = mapping.table, Assembler(mapping, drafts, listing)
    last = final = None
    is_used = False
    for record in table.records():
        if (record.has_open_quote or "".join(record.cells).strip()) and not table.repeats_header(
            record
        ):
            last = final = record
            is_used = assembler.add(record)
        elif record.is_unterminated:  # The file may be cut off after an empty first cell.
            final = record
    if table.grid.is_text and last and final:
        has_picture = is_used and assembler.key in drafts and bool(drafts[assembler.key].pictures)
        listing.ending = Ending(
            table.place(last.number),
            assembler.key,
            final.is_unterminated,
            is_short=(final is last or len(final.cells) > 1)
            and len(final.cells) < len(table.titles),
            is_wanting=not is_used or (_has_pictures(mapping) and not has_picture),
        )
    assembler.finish()
    listing.tables.append(mapping.shown())
    listing.fields |= _fields(mapping)
    listing.remarks += [f"{table.grid.name}: {text}" for text in _not_used(mapping, assembler)]
    return assembler


def _fields(mapping: Mapping) -> set[str]:
    fields = {column.use.name for column in mapping.columns}
    fields |= {"name"} if mapping.with_role(Role.NAME) else set()
    return fields | ({"category", CATEGORIES} if mapping.with_role(Role.CATEGORY) else set())


def _not_used(mapping: Mapping, assembler: Assembler) -> Iterator[str]:
    if preamble := [text for text in mapping.table.preamble if not text.startswith("sep=")]:
        yield f"what stands above the header is not imported: {shortened(', '.join(preamble))}"
    if formulas := mapping.table.grid.uncomputed:
        yield (
            f"formulas without a saved result, which were read as empty: {len(formulas)}, such as "
            f"{formulas[0]}. Open the workbook and save it again"
        )
    ignored = [one for one in mapping.with_role(Role.IGNORED) if one not in mapping.keys]
    if labels := [shortened(column.label) for column in ignored if column.values]:
        yield f"these columns are not imported: {', '.join(labels)}"
    for reason, rows in assembler.unused.items():
        numbers = sorted(set(rows))
        listed = ", ".join(map(str, numbers[:NAMED_ROWS]))
        more = f" and {len(numbers) - NAMED_ROWS:,} more" if len(numbers) > NAMED_ROWS else ""
        yield f"some cells are not used, since {reason} (row {listed}{more})"


def _list(
    drafts: dict[str, Draft],
    confirmed: set[tuple[str, str]],
    mappings: Sequence[Mapping],
    file: File,
    locator: Locator,
    listing: Listing,
) -> None:
    embedded = {
        name: picture
        for mapping in mappings
        for name, picture in mapping.table.grid.attachments.files.items()
    }
    platform = mappings[0].platform
    expects_more = platform is not OWN_EXPORT and all(
        _has_pictures(one) and one.with_role(Role.NAME) for one in mappings
    )
    for key in list(drafts):
        draft = drafts.pop(key)  # Its memory serves the entries.
        if page := locator.page(platform.page_folder, key):
            draft.attributes.setdefault("url", page)
        details = draft.settle_category(), draft.name, draft.attributes
        for reference in draft.gallery():
            picture = embedded.get(reference) or locator.locate(reference, platform.picture_folder)
            listing.entries.append(
                Entry(key, picture, *details, is_confirmed=(key, reference) in confirmed)
            )
        if draft.pictures:
            continue
        if expects_more and not draft.name:  # It is a total or a footnote.
            listing.leave_out(f"{file.label}, row {draft.row}", "neither a name nor a picture", key)
        else:
            listing.without_picture.append(Entry(key, file, *details))
    if moved := locator.moved:
        remark = f"pictures that were found in another folder: {len(moved)}, such as {moved[0]}"
        listing.remarks.append(f"{file.label}: {remark}")
