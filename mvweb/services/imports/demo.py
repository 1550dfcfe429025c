"""The demo's data: the Grocery Store Dataset, or generated products."""

import io
import urllib.request
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from search.corpus import Progress
from search.encoders.checkpoint import cache_folder
from search.errors import InputError
from search.images import to_jpeg
from search.imaging import generated
from search.imaging.counters import counter
from search.imaging.synthetic import cut_out
from search.sources import datasets
from search.sources.files import Archive, File, Files, Folder, Single
from search.sources.listing import Entry, Listing
from search.sources.queries import ListedQuery

GROCERY_URL = "https://github.com/marcusklasson/GroceryStoreDataset/archive/refs/heads/master.zip"
GROCERY_MB = 130
VIEWS = 5
PHOTOS = 3
GENERATED_PRODUCTS = 24
ON_COUNTER = 3


class Demo(NamedTuple):
    catalog: str
    listing: Listing
    queries: list[ListedQuery]
    # Pictures of products that the sample for Find all is pasted together from.
    on_counter: list[Image.Image]

    def several(self) -> ListedQuery:
        """The first product is in it twice, so that there is something to count."""
        data = to_jpeg(counter([*self.on_counter, self.on_counter[0]]))
        file = File(Single("counter.jpg", lambda: io.BytesIO(data)), "counter.jpg")
        return ListedQuery("counter", "the demo", "", "", [("the demo", file)])


def download_grocery(progress: Progress) -> Files:
    target = cache_folder() / "grocery-store-dataset.zip"
    if not zipfile.is_zipfile(target):
        progress.stage(f"Downloading the Grocery Store Dataset (about {GROCERY_MB} MB)", GROCERY_MB)
        try:
            with (
                urllib.request.urlopen(GROCERY_URL, timeout=30) as reply,
                target.open("wb") as file,
            ):
                while megabyte := reply.read(10**6):
                    file.write(megabyte)
                    progress.advance()
        except (OSError, HTTPException) as error:
            raise InputError(f"Downloading the Grocery Store Dataset failed ({error})") from error
    return Archive(target, "the downloaded Grocery Store Dataset")


def grocery(files: Files) -> Demo:
    """Each product's studio picture and five training photos, and one query of test photos."""
    classes = datasets.grocery_classes(files, files.names())
    if classes is None:
        raise InputError(f"{files.label} is not the Grocery Store Dataset: it has no classes.csv")
    demo = Demo("grocery", Listing(), [], [])
    products = list(datasets.grocery(classes, "train.txt"))
    for one in products:
        demo.listing.entries += one.entries([one.studio, *_spread(one.photos, VIEWS)])
    packaged = [one.studio for one in products if "Packages" in one.studio.name]
    for studio in _spread(packaged or [products[0].studio], ON_COUNTER):
        demo.on_counter.append(Image.fromarray(cut_out(studio.read())))
    for product, category, _, shots in datasets.grocery(classes, "test.txt"):
        photos = [("test.txt", photo) for photo in _spread(shots, PHOTOS)]
        demo.queries.append(ListedQuery(product, "test.txt", product, category, photos))
    return demo


def generate(folder: Path) -> Demo:
    demo, files = Demo("generated-demo", Listing(), [], []), Folder(folder)
    for number in range(1, GENERATED_PRODUCTS + 1):
        key, shots = f"generated-{number}", []
        for shot in range(VIEWS + PHOTOS):
            generated.snapshot(number, shot).save(folder / f"{key}-{shot}.jpg")
            shots.append(File(files, f"{key}-{shot}.jpg"))
        name = f"Generated product {number}"
        demo.listing.entries.extend(Entry(key, view, "Generated", name) for view in shots[:VIEWS])
        photos = [(key, photo) for photo in shots[VIEWS:]]
        demo.queries.append(ListedQuery(key, key, key, "Generated", photos))
    demo.on_counter.extend(map(generated.package, range(1, ON_COUNTER + 1)))
    return demo


def _spread(photos: list[File], count: int) -> list[File]:
    return photos[:: max(1, len(photos) // count)][:count]
