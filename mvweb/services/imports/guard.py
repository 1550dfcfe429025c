"""Signs that a sync's source is broken. With any of them, the sync needs a person's consent."""

from collections import defaultdict

from mvweb.services.catalog.contents import NOTHING
from mvweb.services.catalog.differences import Difference, Totals
from mvweb.services.imports.planning import Plan

# One picture from this many links, in place of as many different ones, is taken for a placeholder.
PLACEHOLDER_LINKS = 3


def warnings(plan: Plan, last_table_was_terminated: bool) -> dict[str, str]:
    """A sentence for each sign that applies, by the sign's name."""
    found = {
        "most": _removes_most(plan),
        "placeholder": _brings_placeholder(plan),
        "cut": _is_cut_short(plan, last_table_was_terminated),
    }
    return {name: sentence for name, sentence in found.items() if sentence}


def _removes_most(plan: Plan) -> str:
    totals, products = Totals.of(plan.changes.values()), len(plan.before)
    pictures = sum(not one.is_confirmed for state in plan.before.values() for one in state.pictures)
    if totals.removed_products > products / 2 or totals.removed_pictures > pictures / 2:
        return (
            f"This sync would remove {totals.removed_products} of {products} products and "
            f"{totals.removed_pictures} of {pictures} pictures."
        )
    return ""


def _brings_placeholder(plan: Plan) -> str:
    links, replaced = defaultdict(set), defaultdict(set)
    for difference in plan.changes.values():
        if lost := frozenset(picture.digest for picture in difference.removed_pictures):
            for picture in difference.added_pictures:
                links[picture.digest].add(picture.file_name)
                replaced[picture.digest].add(lost)
    for digest, names in links.items():
        if min(len(names), len(replaced[digest])) >= PLACEHOLDER_LINKS:
            return (
                f"{len(names)} products would lose their own pictures to one and the same, which "
                f"is probably a placeholder (see {min(names)})."
            )
    return ""


def _is_cut_short(plan: Plan, last_table_was_terminated: bool) -> str:
    """Many programs end a table without a line break, so that alone proves nothing."""
    row = plan.listing.ending
    if row is None or not row.is_unterminated:
        return ""
    key = row.product
    last = plan.changes.get(key, Difference(key, NOTHING, NOTHING))
    lacks_picture = row.is_wanting or (key in plan.listed and plan.listed[key].failures)
    totals, is_likely = Totals.of(plan.changes.values()), last_table_was_terminated or row.is_short
    if totals.removed_pictures or totals.removed_products:
        is_suspect = is_likely or bool(lacks_picture) or _loses_an_ending(last)
    else:
        is_suspect = is_likely and _loses_an_ending(last)
    if is_suspect:
        return (
            f"The table seems to be cut off, since it ends in the middle of a line ({row.place}). "
            f"Products that would go: {totals.removed_products}."
        )
    return ""


def _loses_an_ending(difference: Difference) -> bool:
    """Whether one of its values or links would become only the beginning of what it was."""
    pairs = [(change.old, change.new) for change in difference.fields]
    pairs += [
        (old.file_name, new.file_name)
        for old in difference.removed_pictures
        for new in difference.added_pictures
    ]
    return any(old != new and old.startswith(new) for old, new in pairs)
