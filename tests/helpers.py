import io
import threading
import time
import zipfile
import zlib
from collections import defaultdict
from email.utils import formatdate, parsedate_to_datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import zxingcpp
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from search.images import Photo, to_jpeg
from search.imaging import counters, generated


@cache
def photo(product, shot=0):
    return Photo(f"{product}-{shot}.jpg", to_jpeg(generated.snapshot(product, shot)))


@cache
def blank_png(width, height):
    """A file of a few kilobytes, however many pixels it has."""
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    return Photo("blank.png", file.getvalue())


def query(product, count=3):
    """Photos that no test catalogue holds."""
    return [photo(product, 100 + shot) for shot in range(count)]


def as_photo(image):
    return Photo("photo.jpg", to_jpeg(image))


def labelled(image, text, seed=0):
    """With a sticker on it that is askew, unevenly lit, a little blurred and noisy."""
    random, font = np.random.default_rng(seed), ImageFont.load_default(44)
    sticker = Image.new("RGBA", (round(font.getlength(text)) + 40, 80), (244, 240, 228))
    ImageDraw.Draw(sticker).text((20, 40), text, (40, 40, 48), font, anchor="lm")
    sticker = sticker.rotate(random.uniform(-14, 14), Image.Resampling.BICUBIC, expand=True)
    scene = image.resize((900, 900 * image.height // image.width))
    middle = np.multiply(scene.size, random.uniform((0.45, 0.6), (0.55, 0.72)))
    scene.paste(sticker, (middle - np.divide(sticker.size, 2)).astype(int).tolist(), sticker)
    pixels = np.asarray(scene.filter(ImageFilter.GaussianBlur(random.uniform(0.6, 1.6))))
    light = np.linspace(*random.uniform(0.8, 1.05, 2), scene.width)[:, None]
    pixels = pixels * light + random.normal(0, 5, pixels.shape)
    return as_photo(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


def with_code(text, kind, image, place=(10, 10), scale=2, is_inverted=False):
    code = np.asarray(zxingcpp.create_barcode(text, kind).to_image(scale=scale))
    image.paste(Image.fromarray(~code if is_inverted else code), place)
    return as_photo(image)


def counter(products, columns):
    """Packages side by side on a table, and the box of each."""
    table = counters.counter([generated.package(product) for product in products], columns)
    corners = [(360 * (n % columns) + 50, 440 * (n // columns) + 50) for n in range(len(products))]
    width, height = table.size
    return table, [
        [x / width, y / height, (x + 260) / width, (y + 340) / height] for x, y in corners
    ]


def uploads(photos):
    return [SimpleUploadedFile(one.name, one.data) for one in photos]


def shop(products, views=2):
    """Path -> bytes, laid out as category/product/picture."""
    return {
        f"c{product % 2}/p{product}/{shot}.jpg": photo(product, shot).data
        for product in products
        for shot in range(views)
    }


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def saved(folder, photos):
    write(folder, {one.name: one.data for one in photos})
    return [folder / one.name for one in photos]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return value


class PictureServer(ThreadingHTTPServer):
    """On loopback. Every path is a picture of its own, unless `replies` has others for it."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _PictureHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.replies, self.pictures, self.sent = defaultdict(list), {}, []
        # With seconds by digest, it sends Last-Modified in place of an ETag.
        self.dates = None
        self.before_reply = lambda path: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _PictureHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        picture = server.pictures.get(path) or photo(zlib.crc32(path.encode()))
        status, headers, body = 200, {"ETag": picture.digest}, picture.data
        server.before_reply(path)
        if server.replies[path]:
            status, headers, body = server.replies[path].pop(0)
        elif server.dates is not None:
            date = server.dates.get(picture.digest, 0)
            headers, since = (
                {"Last-Modified": formatdate(date, usegmt=True)},
                self.headers["If-Modified-Since"],
            )
            if since and parsedate_to_datetime(since).timestamp() >= date:
                status, headers, body = 304, {}, b""
        elif self.headers["If-None-Match"] == picture.digest:
            status, body = 304, b""
        server.sent.append((path, status))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def documented(page):
    """The Python examples on a page of the manual."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return [part.partition("```")[0] for part in text.split("```python")[1:]]
