"""The logistic models that turn signals into odds. `mvweb calibrate` fits their weights."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from search.arrays import Array
from search.auto.signals import Signals
from search.errors import InputError

SHIPPED = Path(__file__).with_name("weights.json")


class Logistic(BaseModel, extra="forbid", frozen=True):
    intercept: float
    lead: float
    misfit: float
    drift: float
    coverage: float
    conflict: float
    boxed: float
    likeness: float

    def log_odds(self, signals: Array) -> Array:
        """For each row of `Signals`."""
        return (
            signals @ np.array([getattr(self, name) for name in Signals._fields]) + self.intercept
        )


class Weights(BaseModel, extra="forbid", frozen=True):
    # The odds that the best rival is right, against every way of being wrong.
    right: Logistic
    # The same, against only the product's absence. Doubt between look-alikes lowers these less.
    present: Logistic
    # A product whose score is this far behind the first is e times less likely.
    temperature: float


@lru_cache(maxsize=8)
def read_weights(file: str) -> Weights:
    """An empty name gives the shipped ones."""
    try:
        return Weights.model_validate_json((Path(file) if file else SHIPPED).read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(f"{file}: not a file of weights from `mvweb calibrate`") from error
