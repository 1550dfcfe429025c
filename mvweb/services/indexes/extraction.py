"""Computes the features that are not cached, in batches that idle workers help with."""

import logging
import uuid
from collections.abc import Iterable

from django.conf import settings

from mvweb.models import Batch
from mvweb.services import jobs
from mvweb.services.indexes import presets
from mvweb.services.storage.pictures import STORE
from search.corpus import Progress
from search.features import BATCH
from search.parallel import batched
from search.pipeline.method import AnyMethod

MAX_HELPERS = 32

logger = logging.getLogger(__name__)


def extract_missing(
    name: str, method: AnyMethod, pictures: Iterable[str], progress: Progress
) -> None:
    progress.stage(f"Preparing {name}")
    extractor, group = method.extractor(), uuid.uuid4()
    missing = STORE.missing(extractor, pictures)
    progress.stage(f"Encoding pictures for {name}", len(missing))
    preset, waiting = presets.stored(method), Batch.objects.filter(group=group)
    batches = Batch.objects.bulk_create(
        Batch(group=group, method=name, settings=preset, pictures=batch)
        for batch in batched(missing, BATCH)
    )
    try:
        # Embedded workers share their cores, and one process fills those by itself.
        if settings.MVWEB.broker_url:
            for _ in range(min(len(batches) - 1, MAX_HELPERS)):
                jobs.ask_for_help(group.hex)
        left = len(missing)
        while compute_batch(group.hex):
            still_left = min(left, waiting.count() * BATCH)
            progress.advance(left - still_left)
            left = still_left
    finally:
        waiting.delete()
    # Nothing waits for a helper: what one has not finished is computed when it is read.
    progress.log(f"Pictures encoded for {name}: {len(missing)}")


def compute_batch(group: str) -> bool:
    """Whether there was one left."""
    while batch := Batch.objects.filter(group=group).order_by("-pk").first():
        if Batch.objects.filter(pk=batch.pk).delete()[0]:
            extractor = presets.restored(batch.method, batch.settings).extractor()
            STORE.compute(extractor, batch.pictures)
            logger.info("Encoded a batch of %d pictures", len(batch.pictures))
            return True
    return False
