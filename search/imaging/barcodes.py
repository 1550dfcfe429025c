"""Reads the barcodes and QR codes in photos."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import ImageOps

from search.images import Photo, decode
from search.parallel import on_all_cores
from search.records import Record

SIDE = 960


class Code(NamedTuple):
    text: str
    # Its middle, in fractions of the picture's width and height.
    x: float
    y: float


@dataclass(frozen=True)
class Scan(Record):
    # As JSON, since a code's text may hold any character.
    listed: str

    @property
    def codes(self) -> list[Code]:
        return [Code(*code) for code in json.loads(self.listed)]


@dataclass(frozen=True)
class CodeReader:
    record = Scan

    # Whether it reads light codes on a dark ground, and not dark ones on a light ground.
    is_inverted: bool = False

    @property
    def key(self) -> str:
        return "codes2-inverted" if self.is_inverted else "codes2"

    def extract(self, photos: Sequence[Photo]) -> list[Scan]:
        return [Scan(json.dumps(codes)) for codes in on_all_cores(self._read, photos)]

    def _read(self, photo: Photo) -> list[Code]:
        import zxingcpp

        grey = decode(photo, SIDE).convert("L")
        # ZXing's own inversion leaves out the codes that are made of bars.
        found = zxingcpp.read_barcodes(
            ImageOps.invert(grey) if self.is_inverted else grey, try_invert=False
        )
        return [
            Code(
                code.text.replace("\0", ""),
                (code.position.top_left.x + code.position.bottom_right.x) / 2 / grey.width,
                (code.position.top_left.y + code.position.bottom_right.y) / 2 / grey.height,
            )
            for code in found
        ]
