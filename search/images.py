"""The only image decoder, for catalogue pictures and query photos alike."""

import hashlib
import io
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from search.arrays import Array
from search.errors import InputError

MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000  # The largest phone sensors give 200 megapixels.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")
BACKDROP_TOLERANCE, BACKDROP_SHARE = 14, 0.6

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `decode` applies MAX_PIXELS, with a message that names the file.


@dataclass(frozen=True)
class Photo:
    """An image file's bytes, with the name to use in messages."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def read(cls, name: str, file: IO[bytes]) -> "Photo":
        data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{name}: the file is over the limit of {MAX_BYTES // 10**6} MB")
        return cls(name, data)

    @classmethod
    def from_path(cls, path: str | Path) -> "Photo":
        try:
            with Path(path).open("rb") as file:
                return cls.read(str(path), file)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def decode(photo: Photo, at_least: int | None = None) -> Image.Image:
    """The photo as people see it: upright, 8-bit sRGB, with transparency on white.

    With `at_least`, a large JPEG is decoded at a fraction of its size, which is several times
    faster, while both sides keep that many pixels.
    """
    if not photo.data:
        raise InputError(f"{photo.name}: the file is empty")
    try:
        image = Image.open(io.BytesIO(photo.data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise InputError(
                f"{photo.name}: {image.width} x {image.height} pixels is over the limit of "
                f"{MAX_PIXELS // 10**6} megapixels"
            )
        if at_least:
            image.draft(None, (at_least, at_least))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except UnidentifiedImageError as error:
        raise InputError(f"{photo.name}: not an image ({', '.join(FORMATS)})") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{photo.name}: the image is truncated or damaged") from error
    return _to_srgb(_on_white(_to_8_bits(image)), image.info.get("icc_profile"))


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
    if profile and image.mode in {"RGB", "CMYK"}:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            target = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
        except (OSError, ImageCms.PyCMSError):
            pass  # Viewers show a picture with a broken profile as sRGB, so this does too.
    return image if image.mode == "RGB" else image.convert("RGB")
