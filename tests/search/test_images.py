import io
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageCms

from search import images
from search.errors import InputError
from search.images import Photo, decode, shrink, to_jpeg
from search.imaging import generated

PICTURE = generated.package(3)


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return Photo("file.jpg", buffer.getvalue())


def difference(left, right):
    return np.abs(np.asarray(left, float) - np.asarray(right, float)).mean()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("RGB", kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")],
        *[("CMYK", "JPEG"), ("RGBA", "PNG")],
    ],
)
def test_formats_give_the_same_picture(mode, kind):
    assert difference(decode(saved(PICTURE.convert(mode), kind)), PICTURE) < 8


def test_a_multi_picture_jpeg_gives_its_first_picture():
    file = saved(PICTURE, "MPO", save_all=True, append_images=[generated.package(4)])
    assert difference(decode(file), PICTURE) < 8


def test_exif_rotation_is_applied_and_metadata_is_not_passed_on():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "secret maker"
    file = saved(PICTURE.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, comment="secret")
    assert difference(decode(file), PICTURE) < 8
    assert b"secret" not in to_jpeg(shrink(file, 100))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_becomes_white(mode):
    options = {"transparency": 0} if mode == "P" else {}
    assert np.asarray(decode(saved(Image.new(mode, (4, 4)), "PNG", **options))).min() == 255


def test_16_bit_grey_is_scaled_and_not_clipped():
    grey = PICTURE.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(decode(saved(deep, "PNG")), grey.convert("RGB")) == 0


@pytest.mark.parametrize("is_broken", [False, True])
def test_an_srgb_or_broken_profile_changes_nothing(is_broken):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = saved(PICTURE, "PNG", icc_profile=b"junk" if is_broken else profile)
    assert difference(decode(file), PICTURE) < 0.5


def test_a_large_jpeg_is_decoded_at_a_reduced_size():
    large = saved(PICTURE.resize((4000, 3000)), "JPEG")
    assert decode(large, at_least=224).size == (500, 375)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1", "I;16"])
@pytest.mark.parametrize("part", [images.WHOLE, (0.1, 0.25, 0.8, 0.9)])
def test_reducing_by_strips_equals_reducing_the_whole(monkeypatch, mode, part):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = saved(PICTURE.convert("L" if mode == "I;16" else mode).convert(mode), "PNG", exif=exif)
    file = replace(file, part=part)
    whole = decode(file)
    monkeypatch.setattr(images, "LARGE_PIXELS", 1000)
    monkeypatch.setattr(images, "STRIP_PIXELS", 10_000)
    assert difference(decode(file, 20), whole.reduce(min(whole.size) // 40)) == 0


def test_only_a_baseline_jpeg_may_be_searched_with_at_any_size(monkeypatch):
    monkeypatch.setattr(images, "MODEST_PIXELS", 20_000)
    monkeypatch.setattr(images, "DECODING_BYTES", 20_000 * images.BYTES_PER_PIXEL)
    large = PICTURE.resize((400, 400))
    images.require_modest(saved(large, "JPEG"))
    for file in (saved(large, "PNG"), saved(large, "WEBP"), saved(large, "JPEG", progressive=True)):
        with pytest.raises(InputError, match="400 x 400 pixels is too large"):
            images.require_modest(file)


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0)
    start = saved(PICTURE, "PNG").data
    return start[:12] + header + struct.pack(">I", zlib.crc32(header)) + start[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (saved(PICTURE, "JPEG").data[:3000], "truncated"),
        (saved(PICTURE, "PNG").data[:3000], "truncated"),
        (huge_png(), "over the limit of 250 megapixels"),
        (saved(Image.new("1", (1, 70_000)), "PNG").data, "65,535 pixels a side"),
    ],
    ids=["empty", "text", "jpeg", "png", "huge", "thin"],
)
def test_bad_files_are_named_with_their_cause(content, cause):
    with pytest.raises(InputError, match=f"^bad.jpg: .*{cause}"):
        decode(Photo("bad.jpg", content))


def test_a_file_over_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 2_000_000)
    with pytest.raises(InputError, match=r"big\.jpg: .* 2 MB"):
        Photo.read("big.jpg", io.BytesIO(bytes(2_000_001)))


@pytest.mark.real
def test_real_files(data):
    upright = decode(Photo.from_path(data / "formats/exif/Landscape_1.jpg"))
    for path in data.glob("formats/exif/*.jpg"):
        assert difference(decode(Photo.from_path(path)), upright) < 5, path
    for path in [*data.glob("formats/png/*"), *data.glob("formats/*.*")]:
        image = decode(Photo.from_path(path))
        assert image.mode == "RGB"
        assert np.asarray(image).std() > 10, path
    for path in data.glob("formats/png/tb*"):
        assert decode(Photo.from_path(path)).getpixel((0, 0)) == (255, 255, 255), path


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_last_bytes_but_no_real_part(progressive):
    file = io.BytesIO()
    generated.snapshot(1, 0).save(file, "JPEG", quality=90, progressive=progressive)
    data = file.getvalue()
    whole = np.asarray(decode(Photo("a.jpg", data)), int)
    for missing in (1, 2, 200):
        shown = np.asarray(decode(Photo("a.jpg", data[:-missing])), int)
        assert np.abs(shown - whole)[:-32].mean() < 1
    for share in (0.02, 0.3, 0.5) if progressive else (0.02, 0.5, 0.85):
        with pytest.raises(InputError, match=r"truncated|not an image"):
            decode(Photo("a.jpg", data[: int(share * len(data))]))
