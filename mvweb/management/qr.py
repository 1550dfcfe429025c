"""Draws a QR code in a terminal."""

import numpy as np

# Each character is two squares high. By whether the upper is dark, plus twice whether the lower is.
HALVES = " ▀▄█"
# A scanner needs dark on light, whatever the terminal's own colours.
BLACK_ON_WHITE, RESET = "\x1b[30;107m", "\x1b[0m"


def drawn(text: str) -> str:
    import zxingcpp

    is_dark = np.asarray(zxingcpp.create_barcode(text, zxingcpp.QRCode).to_image()) < 128
    is_dark = np.pad(is_dark, ((0, len(is_dark) % 2), (0, 0)))
    rows = ("".join(HALVES[half] for half in row) for row in is_dark[::2] + 2 * is_dark[1::2])
    return "\n".join(BLACK_ON_WHITE + row + RESET for row in rows)
