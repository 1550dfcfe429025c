"""A picture of several things side by side, as a sample for Find all."""

from collections.abc import Sequence

from PIL import Image, ImageOps

WOOD = (205, 190, 165)
COLUMNS = 2
# Of each thing's place.
SIZE, MARGIN = (360, 440), 50


def counter(things: Sequence[Image.Image], columns: int = COLUMNS) -> Image.Image:
    """A thing that has an alpha channel is cut out by it."""
    width, height = SIZE
    table = Image.new("RGB", (width * columns, height * -(-len(things) // columns)), WOOD)
    for number, thing in enumerate(things):
        fitted = ImageOps.contain(thing.convert("RGBA"), (width - 2 * MARGIN, height - 2 * MARGIN))
        row, column = divmod(number, columns)
        left = column * width + (width - fitted.width) // 2
        table.paste(fitted, (left, row * height + (height - fitted.height) // 2), fitted)
    return table
