"""Typed records of arrays, which are stored field by field under the fields' names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np

from search.arrays import Arrays


@dataclass(frozen=True, eq=False)
class Record:
    """A field is an array, a number, a text or its enum, a record, or a tuple of records.

    An array or a record may be None.
    """

    def to_arrays(self, prefix: str = "") -> Arrays:
        arrays: Arrays = {}
        for name in _field_types(type(self)):
            key, value = prefix + name, getattr(self, name)
            if isinstance(value, Record):
                arrays |= value.to_arrays(f"{key}.")
            elif isinstance(value, tuple):
                for number, part in enumerate(value):
                    arrays |= part.to_arrays(f"{key}.{number}.")
            elif isinstance(value, str):
                arrays[key] = np.frombuffer(value.encode(), np.uint8)
            elif value is not None:
                arrays[key] = np.atleast_1d(value)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str = "") -> Self:
        types = _field_types(cls)
        return cls(**{name: _read(kind, arrays, prefix + name) for name, kind in types.items()})


_field_types: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _read(kind: Any, arrays: Arrays, key: str) -> object:
    if type(None) in get_args(kind):
        return _read(get_args(kind)[0], arrays, key) if _has(arrays, key) else None
    if get_origin(kind) is tuple:
        parts: list[object] = []
        while _has(arrays, part_key := f"{key}.{len(parts)}"):
            parts.append(_read(get_args(kind)[0], arrays, part_key))
        return tuple(parts)
    if not isinstance(kind, type):  # The alias `Array`.
        return arrays[key]
    if issubclass(kind, Record):
        return kind.from_arrays(arrays, f"{key}.")
    return kind(arrays[key].tobytes().decode()) if issubclass(kind, str) else arrays[key].item()


def _has(arrays: Arrays, key: str) -> bool:
    return any(name == key or name.startswith(f"{key}.") for name in arrays)
