"""The forms in which a catalogue may hold what a scanned code says.

The numbers are GS1's trade item numbers (GTINs), of which EAN, UPC and ISBN are kinds.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

GTIN_LENGTH = 14
# The field 01 or 02 of a GS1 code, as ZXing writes it or as a Digital Link has it.
GS1_GTIN = re.compile(r"(?:\(0[12]\)|/01/)(\d{8,14})")
# GS1's fields for the maker's and the customer's own part numbers.
GS1_PART = re.compile(r"\(24[01]\)([^(]+)|/24[01]/([^/?]+)")
# Distributors' labels (ISO/IEC 15434) begin so. Their fields are set apart by control characters,
# which ZXing writes as their symbols.
LABEL_START, LABEL_BREAK = "[)>", re.compile("[␝␞␄\x1d\x1e\x04]")
# By the prefixes of ANSI MH10.8.2: the maker's part number, two for the seller's, and a GTIN.
LABEL_FIELDS = ("1p", "30p", "p", "3p", "8p")


def comparable(code: str) -> str:
    """The form in which codes are stored. UPC-A, EAN-13 and GTIN-14 differ in leading zeros."""
    code = code.strip().casefold()
    if wrapped := GS1_GTIN.search(code):
        code = wrapped[1]
    digits = re.sub("[ -]", "", code)
    return digits.zfill(GTIN_LENGTH) if re.fullmatch(r"\d{8}|\d{11,14}", digits) else code


def lookup_key(code: str) -> str:
    """A number also loses its hyphens and its leading zeros, as spreadsheets drop those."""
    code = comparable(code)
    digits = re.sub("[ -]", "", code)
    return digits.lstrip("0") if re.fullmatch(r"\d{6,}x?", digits) else code


def forms(scanned: str) -> list[str]:
    """The lookup keys of the product that this code is on, the most exact first."""
    text = scanned.strip().casefold()
    # A label without a 2D code has each field as a barcode of its own.
    fields = LABEL_BREAK.split(text) if text.startswith(LABEL_START) else [text]
    stated = [text, *(unquote("".join(found)) for found in GS1_PART.findall(text))]
    stated += [
        field.removeprefix(prefix)
        for prefix in LABEL_FIELDS
        for field in fields
        # A lone "P" and a few digits are more likely a key in their own right.
        if field.startswith(prefix) and (len(fields) > 1 or not re.fullmatch(r"p.{0,5}", field))
    ]
    related = [form for code in stated for form in _relatives(comparable(code))]
    return [key for key in dict.fromkeys(map(lookup_key, stated + related)) if key]


def is_gtin(digits: str) -> bool:
    is_number = bool(re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", digits))
    return is_number and _with_check_digit(digits[:-1]) == digits


def _relatives(gtin: str) -> Iterator[str]:
    """Other numbers for the same product."""
    if not is_gtin(gtin):
        return
    packing, ean = gtin[0], gtin[1:]
    if packing != "0":  # A case of the product, or with a 9, a measured amount of it.
        yield (ean := _with_check_digit(ean[:-1]))
    if short := _upc_e(ean):
        yield short
    if ean.startswith("978"):
        yield ean[3:-1] + _modulo_11(ean[3:-1])  # The ISBN until 2007.
    if ean.startswith("977"):
        yield ean[3:10] + _modulo_11(ean[3:10])  # The ISSN, without the issue.
    if ean.startswith(("2", "02")):
        # A shop's own label ends with a weight or a price, for which a catalogue has zeros.
        for item in (ean[:8], ean[:7]):
            zeroed = item.ljust(12, "0")
            yield from (_with_check_digit(zeroed), f"{zeroed}0", zeroed, item)
    if not ean.startswith("00000"):  # Without its check digit, an EAN-8 could be any short key.
        yield ean[:-1]


def _with_check_digit(digits: str) -> str:
    """From the right, the digits weigh 3, 1, 3 and so on. The check digit makes the sum round."""
    total = sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(digits[::-1]))
    return f"{digits}{-total % 10}"


def _modulo_11(digits: str) -> str:
    """From the right, the digits weigh 2, 3, 4 and so on. X stands for 10."""
    total = sum(int(digit) * weight for weight, digit in enumerate(digits[::-1], 2))
    return "0123456789x"[-total % 11]


def _upc_e(ean: str) -> str | None:
    """The eight digits under a short UPC, which leaves out a run of zeros. ZXing fills them in."""
    system, maker, item, check = ean[1], ean[2:7], ean[7:12], ean[12]
    if ean[:2] not in {"00", "01"}:
        return None
    if maker[2] in "012" and maker[3:] == item[:2] == "00":
        return system + maker[:2] + item[2:] + maker[2] + check
    if maker[3:] == "00" and item[:3] == "000":
        return system + maker[:3] + item[3:] + "3" + check
    if maker[4] == "0" and item[:4] == "0000":
        return system + maker[:4] + item[4] + "4" + check
    if item[:4] == "0000" and item[4] >= "5":
        return system + maker + item[4] + check
    return None
