import io
import time
import zipfile
from functools import cache

from django.core.files.uploadedfile import SimpleUploadedFile

from search import generated
from search.images import Photo, to_jpeg


@cache
def photo(product, shot=0):
    return Photo(f"{product}-{shot}.jpg", to_jpeg(generated.snapshot(product, shot)))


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
