import io
import threading
import time
import zipfile
import zlib
from collections import defaultdict
from email.utils import formatdate, parsedate_to_datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from search.images import Photo, to_jpeg
from search.imaging import generated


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

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _PictureHandler)
        self.url, self.host = (
            f"http://127.0.0.1:{self.server_port}",
            f"127.0.0.1:{self.server_port}",
        )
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
