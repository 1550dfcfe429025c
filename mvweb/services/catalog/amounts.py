"""Reads the number in a value such as "2,49 €", "USD 1,299.00" or "0.5 kg"."""

import re

from search.sources.roles import CURRENCY

AMOUNT = re.compile(
    rf"(?:(?:[A-Z]{{0,2}}(?:{CURRENCY})|kr)\.? ?)?"
    r"(?P<number>-?(?:\d{1,3}(?:[ '\u00a0\u202f]\d{3})+|\d+)(?:[.,]\d+)*)(?:,-)? ?\D{0,12}",
    re.IGNORECASE | re.ASCII,
)
MAX_LENGTH = 40


def amount_in(value: str) -> float | None:
    """A comma before exactly three digits parts thousands, and a lone point never does."""
    found = AMOUNT.fullmatch(value.strip()) if len(value) <= MAX_LENGTH else None
    if found is None:
        return None
    *groups, last = re.split("[.,]", re.sub(r"[^-\d.,]", "", found["number"]))
    marks = re.findall("[.,]", found["number"])
    if any(len(group) != 3 for group in groups[1:]):  # It is a date, or a key such as 500.21.76.
        return None
    is_thousands = len(last) == 3 and (
        (len(marks) > 1 and len(set(marks)) == 1)
        or (marks == [","] and groups[0].strip("-") != "0")
    )
    if not marks or is_thousands:
        return float("".join([*groups, last]))
    return None if marks[-1] in marks[:-1] else float(f"{''.join(groups)}.{last}")
