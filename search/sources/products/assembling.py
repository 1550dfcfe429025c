"""Gathers a table's rows into products. Whatever it does not use, it says."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from search.sources.listing import Listing, naming_product
from search.sources.products import cells
from search.sources.products.drafts import SEPARATOR, UNPLACED, VARIANT_PLACE, Draft
from search.sources.products.mapping import Column, Mapping, shortened
from search.sources.products.platforms import Form
from search.sources.roles import Role, folded, plain_attribute, role_of
from search.sources.tables.grid import Record

MAX_VALUE = 50_000
MAX_CATEGORIES = 200
# Values up to this length repeat often, and are kept once.
SHORT_VALUE = 40
MOST_SHORT_VALUES = 20_000
# A product has one of each. A second, different value is not used.
SINGLE = {Role.LINK, Role.DESCRIPTION, Role.CURRENCY, Role.PUBLISHED, Role.PARENT}
# Shopify gives this option to a product without variants.
NO_OPTION = ("title", "Default Title")
MERGED_ROWS = "rows with one key have different names and became one product; check the key"

Step = Callable[[Draft, Column, str], None]


class Assembler:
    """Reads one table into `drafts`, which the sheets of a workbook share."""

    def __init__(self, mapping: Mapping, drafts: dict[str, Draft], listing: Listing) -> None:
        self._mapping, self._drafts, self._listing = mapping, drafts, listing
        self._table, self._platform = mapping.table, mapping.platform
        ordered = sorted(mapping.columns, key=lambda column: column.precedence)
        self._steps = [
            (column.index, column, step) for column in ordered if (step := self._step_of(column))
        ]
        self._by_form = {column.use.form: column.index for column in mapping.columns}
        self._position, self._store = map(self._by_form.get, (Form.POSITION, Form.STORE))
        self._option_names = _option_names(mapping.columns)
        # The columns that have been empty so far. The preview shows the first value of each.
        self._unseen = [column.index for column in mapping.columns if not column.values]
        # Given a text, it returns the equal one that it met first, so that rows share that copy.
        self._first_copy = lru_cache(MOST_SHORT_VALUES)(str)
        self._last_option_name: dict[int, str] = {}
        # Each variant's key, with what its row or its parent's calls that parent.
        self._parents: list[tuple[str, str]] = []
        self._key_sources: dict[str, Column] = {}
        self._keys_by_id: dict[str, str] = {}
        self._store_rows: list[Record] = []
        # By the reason, the rows with a cell that was not used.
        self.unused: dict[str, list[int]] = defaultdict(list)
        # Pairs of a key and a picture's reference.
        self.confirmed: set[tuple[str, str]] = set()
        # These describe the row that is being read, and after the last one, that one.
        self.key, self.row = "", 0
        self._cells: list[str] = []

    def add(self, record: Record) -> bool:
        """Whether the row could be used."""
        row_cells = self._padded(record)
        if self._store is not None and row_cells[self._store].strip():
            self._store_rows.append(record)
            return True
        return self._read(record, row_cells)

    def finish(self) -> None:
        for record in self._store_rows:
            if self._key_of(self._padded(record)) in self._drafts:
                self.unused["they are for another store view"].append(record.number)
            else:
                self._read(record, self._padded(record))
        merged: dict[str, Draft] = {}
        for key, reference in self._parents:
            parent = self._keys_by_id.get(reference, reference)
            if key != parent and (variant := merged.get(key) or self._drafts.pop(key, None)):
                merged[key], self.key, self.row = variant, parent, variant.row
                self._merge(variant, self._drafts.setdefault(parent, Draft(variant.row)))
                if spoilt := self._listing.spoilt.get(key):
                    self._listing.spoilt.setdefault(parent, set()).update(spoilt)

    def _padded(self, record: Record) -> list[str]:
        missing = len(self._table.titles) - len(record.cells)
        return record.cells + [""] * missing if missing > 0 else record.cells

    def _key_of(self, row_cells: list[str]) -> str:
        for column in self._mapping.keys:
            if key := cells.as_text(row_cells[column.index].strip()):
                key = self._platform.unescape(key) if self._platform.unescape else key
                # One product's ID may be another's SKU.
                if (
                    len(self._mapping.keys) > 1
                    and self._key_sources.setdefault(key, column) is not column
                ):
                    return f"{folded(column.label)}:{key}"
                return key
        return ""

    def _read(self, record: Record, row_cells: list[str]) -> bool:
        key, unescape = self._key_of(row_cells), self._platform.unescape
        if fault := self._table.fault(record) or self._fault_of(key):
            self._listing.leave_out(self._table.place(record.number), fault)
            return False
        self.key, self.row, self._cells = key, record.number, row_cells
        if (draft := self._drafts.get(key)) is None:
            draft = self._drafts[key] = Draft(record.number)
        if self._platform.merges_variants:
            self._keys_by_id[f"id:{row_cells[self._mapping.keys[-1].index].strip()}"] = key
        for index, column, step in self._steps:
            if (cell := row_cells[index]) and (cell := cell.strip()):
                step(draft, column, unescape(cell) if unescape else cell)
        if any(map(row_cells.__getitem__, self._unseen)):
            self._note_first_values()
        return True

    def _note_first_values(self) -> None:
        columns = self._mapping.columns
        for index in self._unseen:
            columns[index].values += filter(None, [self._cells[index].strip()])
        self._unseen = [index for index in self._unseen if not columns[index].values]

    def _fault_of(self, key: str) -> str:
        if not key:
            return f"no {folded(self._mapping.keys[0].label)}"
        return _rounded("key", key) if cells.is_rounded_key(key) else ""

    def _step_of(self, column: Column) -> Step | None:
        if column.use.form != Form.PLAIN:
            return {
                Form.OPTION_VALUE: self._add_option,
                Form.OPTION_VALUES: self._add_options,
                Form.CONFIRMED: self._note_confirmed,
                Form.PAIRS: self._add_pairs,
                Form.VARIANT_PICTURES: self._add_pictures,
                Form.VARIANTS: self._note_variants,
            }.get(column.use.form)
        if column.role == Role.PARENT and self._platform.merges_variants:
            return self._note_parent
        return {
            Role.NAME: self._add_name,
            Role.CATEGORY: self._add_categories,
            Role.PICTURES: self._add_pictures,
            Role.CODES: self._add_codes,
            Role.IGNORED: None,
        }.get(column.role, self._add_values)

    def _values(self, column: Column, cell: str) -> Sequence[str]:
        """Only a description is cleaned first, since it may have whole pictures in it."""
        read = column.use.read
        if len(cell) > MAX_VALUE and read and column.role == Role.DESCRIPTION:
            cell, read = read(cell)[0], None
        if len(cell) > MAX_VALUE:
            self._spoil(column.use.name, _too_long(column.label))
            if column.role == Role.PICTURES:
                self._listing.in_doubt.add(self.key)
            return ()
        return [value for value in read(cell) if value] if read else (cell,)

    def _add_name(self, draft: Draft, column: Column, cell: str) -> None:
        for name in self._values(column, cell):
            self._set_name(draft, name, MERGED_ROWS)

    def _add_categories(self, draft: Draft, column: Column, cell: str) -> None:
        for path in self._values(column, cell):
            if len(draft.categories) < MAX_CATEGORIES:
                draft.add_category(self._shared(path))
            else:
                self.unused[f"a product has at most {MAX_CATEGORIES} categories"].append(self.row)

    def _add_pictures(self, draft: Draft, column: Column, cell: str) -> None:
        if column.use.form is Form.VARIANT_PICTURES:
            place = VARIANT_PLACE if cell not in draft.pictures else UNPLACED
        else:
            position = self._cells[self._position].strip() if self._position is not None else ""
            place = int(position[:9]) if position.isdecimal() else UNPLACED
        for value in self._values(column, cell):
            for reference in cells.references(value):
                draft.add_picture(reference, place)

    def _add_codes(self, draft: Draft, column: Column, cell: str) -> None:
        for value in self._values(column, cell):
            self._gather_codes(draft, column.use.name, value)

    def _gather_codes(self, draft: Draft, name: str, listed: str) -> None:
        for code in cells.codes(listed):
            if cells.is_rounded_code(code):
                self._spoil(name, _rounded(name, code))
            else:
                self._gather(draft, name, code)

    def _add_values(self, draft: Draft, column: Column, cell: str) -> None:
        if draft.attributes.get(column.use.name) == cell:  # A variant's row repeats most cells.
            return
        add = self._set_once if column.role in SINGLE else self._gather
        for value in self._values(column, cell):
            add(draft, column.use.name, self._shared(value))

    def _add_option(self, draft: Draft, column: Column, cell: str) -> None:
        name = plain_attribute(self._option_name(draft, column))
        for value in self._values(column, cell) if (name, cell) != NO_OPTION else ():
            self._gather(draft, name, self._shared(value))

    def _add_options(self, draft: Draft, column: Column, cell: str) -> None:
        names = self._option_name(draft, column).split(",")
        for listed in self._values(column, cell):
            for number, value in enumerate(listed.split(",")):
                name = names[min(number, len(names) - 1)].partition(":")[0]
                self._gather(draft, plain_attribute(name), value.partition(":")[0].strip())

    def _add_pairs(self, draft: Draft, column: Column, cell: str) -> None:
        for pair in self._values(column, cell):
            name, _, value = pair.partition("=") if "=" in pair else (column.label, "", pair)
            name, value = self._shared(folded(name)), value.strip()
            if role_of(name) == Role.CODES:
                self._gather_codes(draft, name, value)
            elif value:
                self._gather(draft, name, self._shared(value))

    def _note_confirmed(self, draft: Draft, column: Column, cell: str) -> None:
        """Its column comes after the pictures', so the last picture is this row's."""
        self.confirmed.update((self.key, reference) for reference in draft.pictures[-1:])

    def _note_variants(self, draft: Draft, column: Column, cell: str) -> None:
        for pair in self._values(column, cell):
            name, _, value = pair.partition("=")
            if name == "sku":
                self._parents.append((value, self.key))
            else:
                self._gather(draft, folded(name), value)

    def _note_parent(self, draft: Draft, column: Column, cell: str) -> None:
        kind = self._by_form.get(Form.KIND)
        if kind is None or "variation" in self._cells[kind].casefold():
            self._parents.append((self.key, cell))
        else:
            self._set_once(draft, "parent", cell)

    def _option_name(self, draft: Draft, column: Column) -> str:
        """Shopify names a product's options only in its first row."""
        at = self._option_names.get(column.index)
        name = self._cells[at].strip()[: SHORT_VALUE * 5] if at is not None else ""
        if name or draft.row == self.row:
            self._last_option_name[column.index] = name
        return self._last_option_name.get(column.index) or column.label

    def _shared(self, value: str) -> str:
        return self._first_copy(value) if len(value) <= SHORT_VALUE else value

    def _set_name(self, draft: Draft, name: str, if_other: str) -> None:
        draft.name = draft.name or name
        if draft.name != name:
            self.unused[if_other].append(self.row)

    def _set_once(self, draft: Draft, name: str, value: str) -> None:
        if draft.attributes.setdefault(name, value) != value:
            self.unused[f"their product already has another value for {name}"].append(self.row)

    def _gather(self, draft: Draft, name: str, value: str) -> None:
        if len(values := draft.with_value(name, value)) <= MAX_VALUE:
            draft.attributes[name] = values
        else:
            self.unused[_too_long(f"their product's {name}")].append(self.row)

    def _spoil(self, attribute: str, cause: str) -> None:
        place = self._table.place(self.row)
        self._listing.left_out.append(naming_product(f"{place}: {cause}", shortened(self.key)))
        self._listing.spoilt.setdefault(self.key, set()).add(attribute)

    def _merge(self, variant: Draft, parent: Draft) -> None:
        if variant.name:
            self._set_name(parent, variant.name, "a variant goes by its parent's name")
        for path in variant.categories:
            parent.add_category(path)
        parent.pictures += variant.gallery()
        for name, values in variant.attributes.items():
            if role_of(name) in SINGLE:
                self._set_once(parent, name, values)
                continue
            for value in values.split(SEPARATOR):
                self._gather(parent, name, value)


def _option_names(columns: Sequence[Column]) -> dict[int, int]:
    """For each column of an option's values, the one with the same number that has its name."""

    def number(column: Column) -> str:
        return "".join(filter(str.isdigit, column.label))

    names = {number(one): one.index for one in columns if one.use.form == Form.OPTION_NAME}
    return {column.index: names[number(column)] for column in columns if number(column) in names}


def _rounded(what: str, number: str) -> str:
    return (
        f"a spreadsheet has rounded the {what} to {number}. Export it again, and if it has to be "
        "edited, open that column as text"
    )


def _too_long(what: str) -> str:
    return f"{what} is over the limit of {MAX_VALUE:,} characters"
