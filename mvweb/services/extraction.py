from collections.abc import Iterable

from mvweb.services.pictures import BATCH, STORE
from search.corpus import Progress
from search.index import Method
from search.parallel import batched


def extract_missing(name: str, method: Method, pictures: Iterable[str], progress: Progress) -> None:
    progress.stage(f"Preparing {name}")
    extractor = method.extractor()
    missing = STORE.missing(extractor, pictures)
    progress.stage(f"Encoding pictures for {name}", len(missing))
    for batch in batched(missing, BATCH):
        STORE.compute(extractor, batch)
        progress.advance(len(batch))
    progress.log(f"Pictures encoded for {name}: {len(missing)}")
