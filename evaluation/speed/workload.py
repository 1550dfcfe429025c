"""The pictures that a benchmark runs on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from search.corpus import Corpus, Name
from search.images import Photo, decode, to_jpeg
from search.imaging import generated
from search.parallel import on_all_cores
from search.sources.catalog import read_path
from search.sources.files import File, local_file
from search.sources.queries import read_queries


@dataclass(frozen=True)
class Workload:
    label: str
    catalog: Path
    queries: Path

    @classmethod
    def generate(cls, folder: Path, products: int = 40, views: int = 3) -> Workload:
        catalog, queries = ["product,category,image"], ["query,product,category,image"]
        for product in range(products):
            for shot in range(views + 3):
                name = f"{product}-{shot}.jpg"
                generated.snapshot(product, shot).save(folder / name)
                row = f"p{product},c{product % 4},{name}"
                if shot < views:
                    catalog.append(row)
                else:
                    queries.append(f"q{product},{row}")
        (folder / "catalog.csv").write_text("\n".join(catalog))
        (folder / "queries.csv").write_text("\n".join(queries))
        return cls("generated pictures", folder / "catalog.csv", folder / "queries.csv")

    @cached_property
    def corpus(self) -> Corpus:
        photos, names = defaultdict(list), {}
        for entry in read_path(self.catalog).entries:
            if isinstance(entry.file, File):
                photos[entry.product].append(entry.file.read())
                names[entry.product] = Name(entry.name or entry.product, entry.category)
        return Corpus.of(list(photos.values()), list(names.values()))

    @cached_property
    def views(self) -> list[Photo]:
        return [self.corpus.store.photo(view.picture) for view in self.corpus.views]

    @cached_property
    def photos(self) -> list[list[Photo]]:
        """Of each query."""
        listed = read_queries(local_file(self.queries))
        return [[file.read() for _, file in query.photos] for query in listed]

    def enlarged(self, count: int) -> list[list[Photo]]:
        """The first queries at 12 megapixels, with a sensor's noise, so of about 3 MB a photo."""
        noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 1), np.int16)

        def enlarge(photo: Photo) -> Photo:
            pixels = (np.asarray(decode(photo).resize((4000, 3000))) + noise).clip(0, 255)
            return Photo(photo.name, to_jpeg(Image.fromarray(pixels.astype(np.uint8)), 90))

        return [on_all_cores(enlarge, photos) for photos in self.photos[:count]]
