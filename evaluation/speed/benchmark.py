"""Times an import and its queries, beside a baseline program if one is given."""

import json
import shlex
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial

from evaluation.speed.installation import Installation
from evaluation.speed.measurement import Measurement, milliseconds
from evaluation.speed.workload import Workload
from search import generated
from search.errors import InputError
from search.images import Photo, to_jpeg

CATALOG = "benchmark"


def measure(mvweb: Installation, workload: Workload, baseline: str = "") -> Iterator[Measurement]:
    per_picture, per_query = _baseline(baseline, workload) if baseline else (None, None)
    token = mvweb.run("token", "create", "benchmark").strip()

    whole = milliseconds(partial(mvweb.run, "ingest", workload.catalog, "--catalog", CATALOG))
    yield Measurement("`ingest`, per picture", whole / len(workload.views), per_picture)

    photo = mvweb.home / "cold.jpg"
    photo.write_bytes(workload.photos[0][0].data)
    cold = partial(mvweb.run, "search", "--catalog", CATALOG, photo)
    yield Measurement("`search`, cold, one photo", min(milliseconds(cold) for _ in range(3)))

    with mvweb.serve() as server:
        search = partial(server.search, token, CATALOG)
        search([Photo("warm-up.jpg", to_jpeg(generated.package(1)))])
        times = [milliseconds(partial(search, photos)) for photos in workload.photos]
        yield Measurement("Query over HTTP, median", statistics.median(times), per_query)


def _baseline(command: str, workload: Workload) -> tuple[float, float]:
    arguments = [*shlex.split(command), str(workload.catalog), str(workload.queries)]
    try:
        output = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
        figures = json.loads(output.splitlines()[-1])
        return 1000 / figures["indexed_images_per_second"], 1000 * figures["median_query_seconds"]
    except (OSError, subprocess.CalledProcessError, ValueError, LookupError) as error:
        raise InputError(f"The baseline gave no figures: {error}") from error
