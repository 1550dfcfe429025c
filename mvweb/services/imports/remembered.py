"""The choices about a source that a catalogue keeps from one import to the next."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from mvweb.models import Catalog
from search.errors import InputError
from search.sources.choices import Choices
from search.sources.decoding import require_codec
from search.sources.products.locating import is_url
from search.sources.roles import EXCLUSIVE, Role, folded

# The others are about one source's folders.
KEPT = ("key", "roles", "encoding", "name_encoding", "base_url")


def choices_of(catalog: Catalog) -> Choices:
    return Choices(**catalog.import_choices)


def save(catalog: Catalog, choices: Choices) -> None:
    kept = {name: value for name, value in asdict(choices).items() if name in KEPT and value}
    Catalog.objects.filter(pk=catalog.pk).update(import_choices=kept)


def changed(
    choices: Choices, columns: Iterable[tuple[str, str]], others: Mapping[str, Any]
) -> Choices:
    """With these pairs of a role and a title, and those of the other fields that are not None."""
    given = {name: value for name, value in others.items() if value is not None}
    for name in ("encoding", "name_encoding"):
        if given.get(name):
            require_codec(given[name])
    if given.get("base_url") and not is_url(given["base_url"]):
        raise InputError("The pictures' address must begin with http:// or https://")
    pairs = [(_role(role), folded(title)) for role, title in columns]
    keys = {title for role, title in pairs if role == Role.KEY}
    if len(keys) > 1:
        raise InputError(f"Only one column can be the key, not {' and '.join(sorted(keys))}")
    roles = {title: role.value for role, title in pairs if role != Role.KEY}
    # A later choice replaces an earlier one, for its column and for a role that only one can have.
    taken = {role for role in roles.values() if role in EXCLUSIVE}
    earlier = {
        title: role
        for title, role in choices.roles.items()
        if title not in keys and role not in taken
    }
    earlier_key = "" if choices.key in roles else choices.key
    key = keys.pop() if keys else earlier_key
    return replace(choices, key=key, roles=earlier | roles, **given)


def _role(name: str) -> Role:
    try:
        return Role(folded(name))
    except ValueError:
        raise InputError(f"{name!r} is not a role. They are: {', '.join(Role)}") from None
