"""The codes that a product's key and attributes give it."""

import re
from collections.abc import Mapping

from search.identifiers.code_forms import comparable
from search.sources.roles import Role, role_of


def codes_of(key: str, attributes: Mapping[str, str]) -> list[str]:
    """In their comparable form."""
    # A key without a digit is taken for a name. A catalogue with no codes needs no scanning.
    keys = [key] if re.search(r"\d", key) else []
    return [comparable(code) for code in (*keys, *codes_in(attributes))]


def codes_in(attributes: Mapping[str, str]) -> list[str]:
    return [
        code
        for name, value in attributes.items()
        if role_of(name) == Role.CODES
        for code in value.split(", ")
    ]
