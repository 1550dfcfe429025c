from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from search.arrays import Array
from search.fusion import Fusion
from search.records import Record


@dataclass(frozen=True)
class Part(Record):
    fusion: Fusion
    weight: float


@dataclass(frozen=True, eq=False)
class Whole(Record):
    rows: Array
    is_kept: bool
    parts: tuple[Part, ...]
    absent: Part | None
    present: Array | None


def test_a_record_comes_back_as_it_was_stored():
    parts = tuple(Part(Fusion.LF_MIN, number / 2) for number in range(11))
    stored = Whole(np.eye(2), True, parts, None, np.arange(3)).to_arrays()
    assert stored["parts.0.fusion"].tobytes() == b"lf-min"
    read = Whole.from_arrays(safetensors.numpy.load(safetensors.numpy.save(stored)))
    assert (read.parts, read.absent, read.present.tolist()) == (parts, None, [0, 1, 2])
    assert (read.is_kept is True, read.parts[0].fusion.is_early) == (True, False)
