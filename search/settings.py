"""Typed, frozen settings that can be changed by text, as `--set` gives it."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from search.errors import InputError

# On the command line, a list is written with commas.
type Several[Item] = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda one: one.replace(",", " ").split() if isinstance(one, str) else one),
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A copy with other settings, which may be given as text."""
        known = type(self).model_fields
        if unknown := sorted(settings.keys() - known.keys()):
            raise InputError(f"Unknown setting {unknown[0]!r}; choose from {', '.join(known)}")
        try:
            return self.model_validate(self.model_dump() | dict(settings))
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"Setting {problem['loc'][0]}={problem['input']}: {problem['msg']}"
            ) from None
