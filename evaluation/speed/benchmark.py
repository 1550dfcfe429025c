"""Times the commands, the API and the pages, beside a baseline program if one is given."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from evaluation.speed.client import Client
from evaluation.speed.installation import Installation
from evaluation.speed.measurement import (
    Measurement,
    in_turns,
    median,
    memory_of_children,
    milliseconds,
)
from evaluation.speed.workload import Workload
from search.errors import InputError
from search.images import Photo

SMALL, LARGE = "small", "large"
LARGE_PRODUCTS, FEW = 20_000, 15
# Every product is read and passes, whatever the catalogue is.
WIDE_FILTER = "words!=zqzq"
PAGES = {"Catalogue": "/catalogs/{}/", "Search": "/search/?catalog={}"}


@dataclass
class Benchmark:
    mvweb: Installation
    workload: Workload
    # Adds a number of generated products to a catalogue of that installation.
    grow: Callable[[Installation, str, int], None]
    baseline_command: str = ""
    large_products: int = LARGE_PRODUCTS

    def importing(self) -> Iterator[Measurement]:
        """It comes first, since the other parts search what it imports."""
        per_picture, self.baseline_query = self._baseline()
        ingest, count = (
            ("ingest", self.workload.catalog, "--catalog", SMALL),
            len(self.workload.views),
        )
        for work, arguments, baseline in (
            ("`ingest`, fitting included", ingest, per_picture),
            ("`ingest --sync` with nothing changed", (*ingest, "--sync"), None),
            ("`backup`", ("backup", self.mvweb.home / "backup.zip"), None),
        ):
            with memory_of_children() as memory:
                each = milliseconds(partial(self.mvweb.run, *arguments)) / count
            beside = "the baseline" if baseline else ""
            yield Measurement(f"{work}, per picture", each, baseline, beside, max(memory))

    def cold_search(self) -> Iterator[Measurement]:
        (photo := self.mvweb.home / "cold.jpg").write_bytes(self.workload.photos[0][0].data)
        load = [sys.executable, "-c", "import tensorflow, keras"]
        with memory_of_children() as memory:
            ours = median(lambda _: self.mvweb.run("search", "--catalog", SMALL, photo), range(5))
        theirs = median(lambda _: subprocess.run(load, capture_output=True, check=True), range(3))
        beside = "importing TensorFlow and Keras"
        yield Measurement("`search`, cold, one photo", ours, theirs, beside, max(memory))

    def serving(self, with_large: bool) -> Iterator[Measurement]:
        if with_large:
            self.mvweb.run("ingest", self.workload.catalog, "--catalog", LARGE)
            self.grow(self.mvweb, LARGE, self.large_products)
        with self.mvweb.serve() as server, memory_of_children() as memory:
            client = Client(self.mvweb, server)
            yield from self._queries(client, memory)
            yield from self._without_photos(client, SMALL, "")
            if with_large:
                yield from self._at_scale(client, memory)
                yield from self._without_photos(
                    client, LARGE, f", {self.large_products:,} generated products"
                )

    def _queries(self, client: Client, memory: list[float]) -> Iterator[Measurement]:
        queries, search = self.workload.photos, partial(client.search, SMALL)
        median(search, queries[:FEW])  # By then the workers have started, too.
        plain, beside = median(search, queries), "the baseline" if self.baseline_query else ""
        yield Measurement("Query through the API", plain, self.baseline_query, beside, max(memory))
        few, large = queries[:FEW], self.workload.enlarged(FEW)
        crops = ["0.1,0.1,0.9,0.9"]
        variants: dict[str, tuple[Callable[[list[Photo]], object], Sequence[list[Photo]]]] = {
            "on the page": (partial(client.search_on_page, SMALL), few),
            "with 12-megapixel JPEGs": (search, large),
            "with crops": (lambda photos: search(photos, crop=crops * len(photos)), few),
        }
        for name, (work, asked) in variants.items():
            pairs = [
                (partial(work, a), partial(search, b)) for a, b in zip(asked, few, strict=True)
            ]
            yield Measurement(f"Query {name}", *in_turns(pairs), "the plain query")

    def _without_photos(self, client: Client, catalog: str, size: str) -> Iterator[Measurement]:
        products = client.get(f"/api/v1/catalogs/{catalog}/products").json()[: 2 * FEW]
        photos = [query[:1] for query in self.workload.photos]
        words = [f"{one['name'] or one['product']} please" for one in products]
        client.search_by_words(catalog, "warm")
        for name, work, items in (
            ("Words", client.search_by_words, words),
            ("Similar products", client.similar, [one["product"] for one in products]),
        ):
            pairs = [
                (partial(work, catalog, item), partial(client.search, catalog, photo))
                for item, photo in zip(items, photos, strict=False)
            ]
            yield Measurement(name + size, *in_turns(pairs), "a query of one photo")

    def _at_scale(self, client: Client, memory: list[float]) -> Iterator[Measurement]:
        queries, size = self.workload.photos, f"{self.large_products:,} generated products"
        works: dict[str, tuple[Callable[..., object], Sequence[object]]] = {
            "Query": (client.search, queries[: 2 * FEW]),
            "Query by nearest views": (partial(client.search, fusion="lf-min-avg"), queries[:FEW]),
            "Query with a filter": (partial(client.search, where=WIDE_FILTER), queries[:FEW]),
            "Adding a product until it is found": (client.add_product, queries[:7]),
        }
        for name, path in PAGES.items():
            works[f"{name} page"] = (lambda name, one: client.get(one.format(name)), [path] * FEW)
        for name, (work, items) in works.items():
            pairs = [(partial(work, LARGE, one), partial(work, SMALL, one)) for one in items]
            large, small = in_turns(pairs)
            yield Measurement(f"{name}, {size}", large, small, "the small catalogue", max(memory))
        for name, path in (("Jobs", "/jobs/"), ("Benchmarks", "/benchmarks/")):
            yield Measurement(f"{name} page, {size}", median(client.get, [path] * FEW))

    def _baseline(self) -> tuple[float | None, float | None]:
        if not self.baseline_command:
            return None, None
        files = map(str, (self.workload.catalog, self.workload.queries))
        try:
            arguments = [*shlex.split(self.baseline_command), *files]
            output = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
            figures = json.loads(output.splitlines()[-1])
            per_picture = 1000 / figures["indexed_images_per_second"]
            return per_picture, 1000 * figures["median_query_seconds"]
        except (OSError, subprocess.CalledProcessError, ValueError, LookupError) as error:
            raise InputError(f"The baseline gave no figures: {error}") from error
