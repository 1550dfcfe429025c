"""The only image decoder, for catalogue pictures and query photos alike."""

import hashlib
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import IO

import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from search.arrays import Array
from search.cut_jpeg import completed
from search.errors import InputError
from search.parallel import Budget

MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000  # The largest phone sensors give 200 megapixels.
MAX_SIDE = 65_535  # JPEG's own limit. Resizing takes memory for each row, however narrow.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")
BACKDROP_TOLERANCE, BACKDROP_SHARE = 14, 0.6

# Only JPEG can be decoded at a fraction of its size. Phones save other formats up to this size.
MODEST_PIXELS = 52_000_000
# Pillow's four bytes, in four copies: two in the decoder, the image, and the upright image.
BYTES_PER_PIXEL = 16
JPEG_BYTES_PER_PIXEL = 8  # Its decoder keeps no copy.
# What a process spends on decoding at one time. A picture that needs more is decoded alone.
DECODING_BYTES = MODEST_PIXELS * BYTES_PER_PIXEL
# A picture over the first size is reduced as it is converted, to at most the second.
LARGE_PIXELS = 4_000_000
MAX_REDUCED_PIXELS = 13_000_000
STRIP_PIXELS = 1_000_000
# A held photo keeps this many pixels a side if it has them, which is 2000 x 1500 of 12 megapixels.
HELD_SIDE, MAX_HELD_PIXELS = 1200, 6_000_000

Edges = tuple[float, float, float, float]
WHOLE: Edges = (0, 0, 1, 1)

_memory = Budget(DECODING_BYTES)

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `decode` applies MAX_PIXELS, with a message that names the file.


class DamagedError(InputError):
    pass


@dataclass(frozen=True)
class Photo:
    """An image file's bytes, with the name to use in messages."""

    name: str
    data: bytes = field(repr=False)
    # What `decode` gives of it: left, top, right and bottom, in fractions of the upright photo.
    part: Edges = WHOLE

    @classmethod
    def read(cls, name: str, file: IO[bytes]) -> Photo:
        data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{name}: the file is over the limit of {MAX_BYTES // 10**6} MB")
        return cls(name, data)

    @classmethod
    def from_path(cls, path: str | Path) -> Photo:
        try:
            with Path(path).open("rb") as file:
                return cls.read(str(path), file)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True, kw_only=True)
class HeldPhoto(Photo):
    """A photo that many stages look at. Its file is decoded once, when the first of them asks."""

    # It stands for this much of the file's picture, and `part` is in fractions of that.
    crop: Edges
    pixels: Callable[[], Image.Image] = field(repr=False, compare=False)

    @classmethod
    def of(cls, photo: Photo, crop: Edges = WHOLE) -> HeldPhoto:
        if isinstance(photo, HeldPhoto):
            return photo

        def pixels() -> Image.Image:
            image = decode(replace(photo, part=crop), HELD_SIDE)
            factor = math.ceil(math.sqrt(image.width * image.height / MAX_HELD_PIXELS))
            return image.reduce(factor) if factor > 1 else image

        return cls(photo.name, photo.data, crop=crop, pixels=cache(pixels))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.data)
        digest.update(b"" if self.crop == WHOLE else repr(self.crop).encode())
        return digest.hexdigest()


def decode(photo: Photo, at_least: int | None = None) -> Image.Image:
    """The photo as people see it: upright, 8-bit sRGB, with transparency on white.

    With `at_least`, a large photo comes back at a fraction of its size, which is several times
    faster, while both sides keep that many pixels if `MAX_REDUCED_PIXELS` allows.
    """
    if isinstance(photo, HeldPhoto):
        edges = left, top, right, bottom = _in_pixels(photo.part, photo.pixels().size)
        # By a power of two, as the JPEG decoder would have reduced it.
        spare = min(right - left, bottom - top) // at_least if at_least else 1
        return photo.pixels().reduce(2 ** int(math.log2(max(spare, 1))), edges)
    try:
        return _decoded(photo, at_least)
    except DamagedError:
        if data := completed(photo.data):
            return _decoded(replace(photo, data=data), at_least)
        raise


def is_picture(file: IO[bytes]) -> bool:
    """Whether its header is that of a format which `decode` reads."""
    try:
        return bool(Image.open(file, formats=FORMATS))
    except OSError, SyntaxError, ValueError:
        return False


def _decoded(photo: Photo, at_least: int | None) -> Image.Image:
    part = photo.part
    with _opened(photo) as image, _memory.reserved(_draft(image, at_least, part)):
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        edges, profile = _in_pixels(part, image.size), image.info.get("icc_profile")
        if at_least and image.width * image.height > LARGE_PIXELS:
            flat = _reduced(image, edges, at_least)
            image.close()  # Its memory is free before the next photo is let in.
        else:
            flat = _flattened(image if part == WHOLE else image.crop(edges))
    return _to_srgb(flat, profile)


def require_modest(photo: Photo) -> None:
    """Refuse, from its header alone, a photo that would take long and much memory to decode."""
    with _opened(photo) as image:
        width, height = image.size
        if _draft(image, MAX_SIDE, WHOLE) > DECODING_BYTES:
            raise InputError(
                f"{photo.name}: {width} x {height} pixels is too large to search with. Shrink it "
                f"to {MODEST_PIXELS // 10**6} megapixels, or save it as a baseline JPEG"
            )


def shrink(photo: Photo, longest_side: int) -> Image.Image:
    """Decode the photo to fit a square. It is never enlarged."""
    image = decode(photo, at_least=longest_side)
    image.thumbnail((longest_side, longest_side), Image.Resampling.BICUBIC)
    return image


def to_jpeg(image: Image.Image, quality: int = 85) -> bytes:
    """A JPEG with no metadata, so with no location."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality, comment=b"")
    return buffer.getvalue()


def plain_backdrop(pixels: Array) -> Array | None:
    """The colour of most of the border, if it has one, as studio pictures do."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = np.median(border, axis=0)
    is_plain = (np.abs(border - colour).max(axis=1) < BACKDROP_TOLERANCE).mean() > BACKDROP_SHARE
    return colour if is_plain else None


def foreground(pixels: Array) -> Array | None:
    """1 where a picture differs from its plain backdrop, and 0 elsewhere. None if it has none."""
    if (backdrop := plain_backdrop(pixels)) is None:
        return None
    return (np.abs(pixels - backdrop).max(axis=2) >= BACKDROP_TOLERANCE).astype(np.uint8)


@contextmanager
def _opened(photo: Photo) -> Iterator[Image.Image]:
    """The photo with only its header read. Errors in the block are told as the file's."""
    if not photo.data:
        raise InputError(f"{photo.name}: the file is empty")
    try:
        image = Image.open(io.BytesIO(photo.data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
            raise InputError(
                f"{photo.name}: {image.width} x {image.height} pixels is over the limit of "
                f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
            )
        yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{photo.name}: not an image ({', '.join(FORMATS)})") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise DamagedError(f"{photo.name}: the image is truncated or damaged") from error


def _draft(image: Image.Image, at_least: int | None, part: Edges) -> int:
    """Have a JPEG decoded at a half, a quarter or an eighth, and give the bytes that that takes."""
    if not isinstance(image, JpegImageFile):
        return image.width * image.height * BYTES_PER_PIXEL
    (width, height), fixed_bytes = image.size, _coefficient_bytes(image)

    def bytes_at(scale: int) -> int:
        return fixed_bytes + width * height * JPEG_BYTES_PER_PIXEL // scale**2

    if at_least:
        left, top, right, bottom = part
        side = round(at_least / max(min(right - left, bottom - top), 1 / MAX_SIDE))
        affordable = next((scale for scale in (1, 2, 4) if bytes_at(scale) <= DECODING_BYTES), 8)
        image.draft(
            None, (min(side, width // affordable or 1), min(side, height // affordable or 1))
        )
    return bytes_at(round(width / image.width))


def _coefficient_bytes(image: JpegImageFile) -> int:
    """A progressive JPEG's decoder keeps two bytes for each sample, at the file's full size."""
    if not image.info.get("progressive"):
        return 0
    samples = [across * down for _, across, down, _ in image.layer]
    return 2 * image.width * image.height * sum(samples) // max(1, *samples)


def _in_pixels(part: Edges, size: tuple[int, int]) -> tuple[int, int, int, int]:
    starts, ends = (zip(edges, size, strict=True) for edges in (part[:2], part[2:]))
    left, top = (min(math.floor(edge * side), side - 1) for edge, side in starts)
    right, bottom = (min(math.ceil(edge * side), side) for edge, side in ends)
    return left, top, max(right, left + 1), max(bottom, top + 1)


def _reduced(image: Image.Image, edges: tuple[int, int, int, int], at_least: int) -> Image.Image:
    """That part, flattened and reduced a strip at a time, so that no full-size copy is made."""
    left, top, right, bottom = edges
    width, height = right - left, bottom - top
    # Averaging blocks is coarse, so a factor of two is left for the caller's finer resizing.
    factor = max(
        min(width, height) // (2 * at_least),
        math.ceil(math.sqrt(width * height / MAX_REDUCED_PIXELS)),
    )
    rows = factor * max(1, STRIP_PIXELS // (width * factor))
    strips = [
        _flattened(image.crop((left, start, right, min(start + rows, bottom)))).reduce(factor)
        for start in range(top, bottom, rows)
    ]
    whole = Image.new(strips[0].mode, (strips[0].width, math.ceil(height / factor)))
    for number, strip in enumerate(strips):
        whole.paste(strip, (0, number * rows // factor))
    return whole


def _flattened(image: Image.Image) -> Image.Image:
    """In 8-bit RGB without transparency. CMYK stays, for its colour profile to convert."""
    image = _on_white(_to_8_bits(image))
    return image if image.mode in {"RGB", "CMYK"} else image.convert("RGB")


def _to_8_bits(image: Image.Image) -> Image.Image:
    # Pillow reduces 16-bit colour itself, but would clip 16-bit grey to white.
    if not image.mode.startswith("I"):
        return image
    values = np.asarray(image)
    grey = (values >> 8).astype(np.uint8)
    grey[values == image.info.get("transparency", -1)] = 255
    return Image.fromarray(grey)


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            target = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
        except OSError, ImageCms.PyCMSError:
            pass  # Viewers show a picture with a broken profile as sRGB, so this does too.
    return image if image.mode == "RGB" else image.convert("RGB")
