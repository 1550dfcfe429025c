"""A JPEG that lacks only its last bytes, which browsers show as if it were whole."""

import io

import numpy as np
from PIL import Image

START, SCAN, END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
# The decoder fills what is missing with this grey.
FILLER = 128
MOST_MISSING_ROWS = 0.05
# In a small picture, a few bytes reach over two rows of blocks, which are this high at an eighth.
LAST_BLOCKS = 4


def completed(data: bytes) -> bytes | None:
    """The file with an end marker. None if it is no such JPEG, or lacks a real part."""
    if not data.startswith(START) or data.endswith(END):
        return None
    try:
        with Image.open(io.BytesIO(data + END), formats=["JPEG"]) as image:
            if image.info.get("progressive"):
                return data + END if _is_in_last_scan(data) else None
            image.draft("L", (max(1, image.width // 8), max(1, image.height // 8)))
            last_column = np.asarray(image.convert("L"))[::-1, -1]
    except OSError, SyntaxError, ValueError:
        return None
    missing = np.logical_and.accumulate(last_column == FILLER).sum()
    is_whole = missing <= max(LAST_BLOCKS, MOST_MISSING_ROWS * len(last_column))
    return data + END if is_whole and missing < len(last_column) / 8 else None


def _is_in_last_scan(data: bytes) -> bool:
    """That scan has one component, the brightness, and adds its last bit up to coefficient 63."""
    header = data[data.rfind(SCAN) + 4 :][:6]
    return len(header) == 6 and (header[0], header[1], header[4], header[5] & 15) == (1, 1, 63, 0)
