"""Gives each of a table's columns its role: by a person's choice, its title, or its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean

from search.sources.choices import Basis, Choices, ShownColumn, ShownTable, UnclearError
from search.sources.products import cells, own_export, woocommerce
from search.sources.products.platforms import (
    ANY_TABLE,
    MANIFEST,
    OWN_EXPORT,
    PLATFORMS,
    WOOCOMMERCE,
    Form,
    Platform,
    Use,
)
from search.sources.roles import (
    ATTRIBUTE_NAMES,
    EXCLUSIVE,
    NO,
    YES,
    Role,
    folded,
    key_rank,
    manifest_key_rank,
    meaning_of,
    plain_attribute,
    plain_title,
    role_of,
)
from search.sources.tables.attached import PICTURES_TITLE
from search.sources.tables.grid import Table

# A column is what this share of its cells say.
MOST = 0.6
SAMPLES, SAMPLE_LENGTH = 3, 80
LONGEST_NAME = 150
NOT_THE_PRODUCT = re.compile("logo|icon|swatch|badge|banner|label|chart")


@dataclass
class Column:
    index: int
    label: str
    use: Use
    # Columns are read in this order, and the first to give a product's name, say, decides it.
    precedence: int
    values: list[str]
    basis: Basis = "title"

    @property
    def role(self) -> Role:
        return self.use.role

    def mostly(self, fits: Callable[[str], bool]) -> bool:
        return bool(self.values) and mean(map(fits, self.values)) >= MOST

    def become(self, role: Role, basis: Basis) -> None:
        """Its attribute is renamed if its title would give it another role than this one."""
        self.basis, title = basis, folded(self.label)
        if role == self.role:
            return
        if role in ATTRIBUTE_NAMES and role_of(title) != role:
            title = ATTRIBUTE_NAMES[role]
        elif role == Role.ATTRIBUTE:
            title = plain_attribute(title)
        self.use = Use(role, title)


@dataclass
class Mapping:
    table: Table
    platform: Platform
    columns: list[Column]
    # A row's key is the first of these that it fills. They may have another role as well.
    keys: list[Column]

    def with_role(self, role: Role) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def shown(self) -> ShownTable:
        columns = [
            ShownColumn(
                column.label,
                Role.KEY if column in self.keys else column.role,
                column.basis,
                [shortened(value) for value in dict.fromkeys(column.values)][:SAMPLES],
            )
            for column in self.columns
        ]
        return ShownTable(self.table.grid.name, columns)

    def unclear(self, question: str, role: Role, candidates: Sequence[Column]) -> UnclearError:
        labels = [column.label for column in candidates]
        for column in candidates if role != Role.KEY else ():
            column.basis = "unclear"
        listed = ", ".join(map(repr, labels[:20])) + ", ..." * (len(labels) > 20)
        error = UnclearError(self.shown(), question.format(listed), role, labels)
        error.guesses = self.table.grid.guesses  # The titles may be unknown only for being garbled.
        return error


def mapped(table: Table, choices: Choices) -> Mapping:
    """It may have no key, or several candidates for one. `require_clear` asks about that."""
    platform, titles, guessed = _platform_of(table)
    columns = [
        _column(table, index, label, title, platform)
        for index, (label, title) in enumerate(zip(table.labels, titles, strict=True))
    ]
    for index in guessed:
        columns[index].basis = "cells"
    mapping = Mapping(table, platform, columns, [])
    mapping.keys = _keys(mapping, titles, choices)
    if platform.columns:
        _fill_gaps(mapping)
    else:
        _keep_best_of_each(mapping)
    _choose(mapping, choices)
    _judge_cells(mapping)
    return mapping


def require_clear(mapping: Mapping) -> None:
    filled = [column for column in mapping.columns if column.values]
    if not mapping.keys:
        candidates = _key_candidates(mapping) or filled
        question = "Which column tells its products apart, as an SKU does? It could be {}."
        raise mapping.unclear(question, Role.KEY, candidates)
    free = _unexplained(mapping)
    links = [column for column in free if column.mostly(cells.is_link)]
    if links and not mapping.with_role(Role.PICTURES):
        question = "Are the links in {} pictures? If not, give that column another role."
        raise mapping.unclear(question, Role.PICTURES, links[:1])
    if len(names := _name_candidates(mapping)) > 1:
        raise mapping.unclear("Which column has the names? It could be {}.", Role.NAME, names)


def shortened(value: str) -> str:
    text = " ".join(value[: 2 * SAMPLE_LENGTH].split())
    return text if len(text) <= SAMPLE_LENGTH else text[: SAMPLE_LENGTH - 1] + "…"


def _platform_of(table: Table) -> tuple[Platform, list[str], set[int]]:
    """With the plain titles, and the columns whose titles had to be guessed from their cells."""
    titles = [plain_title(title) for title in table.titles]
    platform = next(
        platform
        for platform in PLATFORMS
        if all(any(re.fullmatch(sign, title) for title in titles) for sign in platform.signs)
    )
    kind = woocommerce.type_column(table)
    if kind is not None and (platform is WOOCOMMERCE or (platform is ANY_TABLE and kind <= 1)):
        return WOOCOMMERCE, *woocommerce.english_titles(table, kind)
    return platform, titles, set()


def _column(table: Table, index: int, label: str, title: str, platform: Platform) -> Column:
    values, own_name = table.values(index), folded(table.titles[index] or label)
    if platform is OWN_EXPORT:
        own_name = own_export.attribute_of(table.titles[index] or label)
    if label == PICTURES_TITLE:
        return Column(index, label, Use(Role.PICTURES), len(platform.columns), values)
    for precedence, (pattern, use) in enumerate(platform.columns.items()):
        if found := re.fullmatch(pattern, title):
            use = use._replace(name=found.expand(use.name) or own_name)
            if table.grid.has_whole_cells and use.role == Role.CATEGORY:
                use = use._replace(read=None)
            return Column(index, label, use, precedence, values)
    if platform.columns:
        return Column(index, label, Use(Role.IGNORED), len(platform.columns), values)
    column = Column(index, label, Use(role_of(title), own_name), 0, values)
    if not _is_plausible(column, title):
        column.use = Use(Role.ATTRIBUTE, own_name)
    return column


def _is_plausible(column: Column, title: str) -> bool:
    """`Photos` may count them, `Front` may be a colour, and `Published` may be a year."""
    if column.role == Role.PUBLISHED:
        return column.mostly(lambda cell: cell.casefold() in YES | NO)
    if column.role != Role.PICTURES or title == "image":
        return True
    if meaning_of(title) != (Role.PICTURES, 0):
        return column.mostly(cells.names_a_picture)
    return not column.mostly(lambda cell: cell.casefold() in YES | NO or cell.isdigit())


def _fill_gaps(mapping: Mapping) -> None:
    """A table may only resemble a platform's, so the common titles give what that would lack."""
    for role in (Role.NAME, Role.CATEGORY, Role.PICTURES, Role.CODES):
        for column in [] if mapping.with_role(role) else mapping.with_role(Role.IGNORED):
            if role_of(column.label) == role and column not in mapping.keys:
                column.use = Use(role, folded(column.label))


def _keep_best_of_each(mapping: Mapping) -> None:
    """Of several columns with a role that a product has once, the others are attributes."""
    for role in EXCLUSIVE:
        ranked = sorted(
            mapping.with_role(role), key=lambda column: meaning_of(column.use.name) or ()
        )
        for column in ranked[1:]:
            if role != Role.CATEGORY or column.use.name != ranked[0].use.name:
                column.use = Use(Role.ATTRIBUTE, column.use.name)


def _keys(mapping: Mapping, titles: list[str], choices: Choices) -> list[Column]:
    columns = mapping.columns
    if chosen := [column for column in columns if folded(column.label) == choices.key]:
        chosen[0].basis = "choice"
    elif mapping.platform.keys:
        chosen = [
            column
            for pattern in mapping.platform.keys
            for column in columns
            if re.fullmatch(pattern, titles[column.index])
        ]
        chosen = [column for column in chosen if folded(column.label) not in choices.roles]
    else:
        candidates = _key_candidates(mapping, choices)
        chosen = candidates if len(candidates) == 1 else []
    # An attribute would only repeat the key.
    for column in chosen if not mapping.platform.columns else ():
        if column.role in {Role.ATTRIBUTE, Role.CODES} or folded(column.label) == "product":
            column.use = Use(Role.IGNORED)
    return chosen


def _key_candidates(mapping: Mapping, choices: Choices | None = None) -> list[Column]:
    """Those with the best title for a key, unless they have been given another role."""
    given = choices.roles if choices else {}
    rank_of = manifest_key_rank if mapping.platform is MANIFEST else key_rank
    ranks = [
        (rank, column)
        for column in mapping.columns
        if folded(column.label) not in given and column.basis != "choice"
        if (rank := rank_of(mapping.table.titles[column.index])) is not None
    ]
    if mapping.platform is not MANIFEST:  # A shop has an ID for every row, and an SKU for some.
        fullest = max((len(column.values) for _, column in ranks), default=0)
        ranks = [(rank, column) for rank, column in ranks if len(column.values) >= MOST * fullest]
    best = min((rank for rank, _ in ranks), default=0)
    return [column for rank, column in ranks if rank == best]


def _choose(mapping: Mapping, choices: Choices) -> None:
    chosen = {
        column.index: Role(role)
        for column in mapping.columns
        if (role := choices.roles.get(folded(column.label)))
    }
    # A choice that only confirms a column's role takes nothing from the others.
    taken = {role for at, role in chosen.items() if mapping.columns[at].role != role} & EXCLUSIVE
    for column in mapping.columns:
        if column.index in chosen:
            column.become(chosen[column.index], "choice")
        elif column.role in taken and column.use.form == Form.PLAIN:
            column.become(Role.ATTRIBUTE, "choice")


def _judge_cells(mapping: Mapping) -> None:
    if mapping.platform is not ANY_TABLE:
        return
    links = [column for column in mapping.with_role(Role.LINK) if column.basis == "title"]
    for column in _unexplained(mapping) + links:
        is_foreign = NOT_THE_PRODUCT.search(plain_title(column.label))
        if column.mostly(cells.names_a_picture) and not is_foreign:
            column.become(Role.PICTURES, "cells")
        elif column.mostly(cells.is_barcode):
            column.become(Role.CODES, "cells")
        elif column.label.endswith("(hyperlink)") and not mapping.with_role(Role.LINK):
            column.become(Role.LINK, "cells")
    if len(names := _name_candidates(mapping)) == 1:
        names[0].become(Role.NAME, "cells")


def _unexplained(mapping: Mapping) -> list[Column]:
    if mapping.platform is not ANY_TABLE:
        return []
    return [column for column in mapping.with_role(Role.ATTRIBUTE) if column.basis == "title"]


def _name_candidates(mapping: Mapping) -> list[Column]:
    """In a table without names, the columns with a short phrase of its own for each product."""
    if mapping.with_role(Role.NAME) or not mapping.keys or mapping.platform is not ANY_TABLE:
        return []
    products = len(set(mapping.keys[0].values))
    descriptions = [one for one in mapping.with_role(Role.DESCRIPTION) if one.basis == "title"]

    def are_names(column: Column) -> bool:
        return len(set(column.values)) > MOST * products and column.mostly(_is_phrase)

    # A parts list calls its names descriptions.
    return list(filter(are_names, descriptions)) or list(filter(are_names, _unexplained(mapping)))


def _is_phrase(cell: str) -> bool:
    has_words = " " in cell and re.search(r"[^\W\d]{4}", cell[:LONGEST_NAME])
    return bool(has_words) and len(cell) <= LONGEST_NAME and not cells.names_a_picture(cell)
