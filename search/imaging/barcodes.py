"""Barcodes and QR codes in photos, and the form in which codes are compared."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from search.images import Photo, decode
from search.parallel import on_all_cores
from search.records import Record

SIDE = 960
# A GTIN inside a GS1 DataMatrix or Digital Link.
WRAPPED_GTIN = re.compile(r"(?:^\(01\)|/01/)(\d{8,14})")


@dataclass(frozen=True)
class Scan(Record):
    # A JSON list, since a code's text may hold any character.
    listed: str

    @property
    def codes(self) -> list[str]:
        return json.loads(self.listed)


class CodeReader:
    key = "codes1"
    record = Scan

    def extract(self, photos: Sequence[Photo]) -> list[Scan]:
        return [Scan(json.dumps(codes)) for codes in on_all_cores(_read, photos)]


def comparable(code: str) -> str:
    """UPC-A, EAN-13 and GTIN-14 write one number with more or fewer leading zeros."""
    code = code.strip().casefold()
    if wrapped := WRAPPED_GTIN.search(code):
        code = wrapped[1]
    digits = re.sub("[ -]", "", code)
    return digits.zfill(14) if re.fullmatch(r"\d{8}|\d{11,14}", digits) else code


def _read(photo: Photo) -> list[str]:
    import zxingcpp

    found = zxingcpp.read_barcodes(decode(photo, SIDE).convert("L"), try_invert=False)
    return [code.text.replace("\0", "") for code in found]
