"""Brings an index's collections in Milvus into line with its files."""

from mvweb.models import ActiveIndex
from mvweb.services.indexes import index_files
from search.arrays import Array
from search.corpus import Progress
from search.parallel import batched, on_all_cores
from search.pipeline.index import Index
from search.pipeline.shortlist import row_count
from search.stores.base import StoreError
from search.stores.milvus import MilvusStore, is_worth_storing

PRODUCTS_PER_WRITE = 2000
# No collection has this many rows, so a search does without it and asks for its repair.
NEVER_WHOLE = 10**12


def fill(row: ActiveIndex, index: Index, touched: Array | None, progress: Progress) -> None:
    """Write the `touched` products, or with None all, and note the counts in `row.stored_rows`."""
    try:
        row.stored_rows = _filled(row, index, touched, progress)
    except StoreError as error:
        row.stored_rows = dict.fromkeys(index.store_kinds, NEVER_WHOLE)
        progress.log(f"Searches go without Milvus until it has been filled again. {error}")


def _filled(
    row: ActiveIndex, index: Index, touched: Array | None, progress: Progress
) -> dict[str, int]:
    expected_rows, stores = row.stored_rows, {}
    for kind in index.store_kinds:
        store = index_files.store(row, kind, expected_rows.get(kind, 0))
        is_wanted = is_worth_storing(index_files.milvus(), row_count(index.layout, kind))
        # A new fit has new names for its collections, so it finds nothing to keep or to drop.
        is_append, was_stored = touched is not None, kind in expected_rows
        can_stay = is_append and is_wanted and was_stored and _is_whole(store)
        if is_append and not can_stay and (is_wanted or was_stored):
            store.drop()  # It may also be what a job left that was cut off.
        if is_wanted:
            slots = index.layout.slots(touched if can_stay else None)
            _write(store, kind, index, index.layout.products[slots], progress)
            stores[kind] = store
    counts = on_all_cores(MilvusStore.settle, stores.values())  # Each mostly waits for Milvus.
    return dict(zip(stores, counts, strict=True))


def _is_whole(store: MilvusStore) -> bool:
    try:
        return store.is_whole()
    except StoreError:  # A damaged collection cannot even be counted.
        return False


def _write(
    store: MilvusStore, kind: str, index: Index, products: Array, progress: Progress
) -> None:
    progress.stage("Storing vectors", len(products))
    for some in batched(products, PRODUCTS_PER_WRITE):
        store.upsert(*index.store_rows(kind, some))
        progress.advance(len(some))
