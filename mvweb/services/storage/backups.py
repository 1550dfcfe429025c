"""A backup is one zip: a manifest, each table's rows as JSON lines, and the stored files."""

import io
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Max

from mvweb import __version__
from mvweb.models import ActiveIndex, Catalog, Evaluation, Job, Product, TrainedModel, View
from mvweb.models.job import ACTIVE, RETRYABLE
from mvweb.services.errors import NoIndexError
from mvweb.services.imports import uploads
from mvweb.services.indexes import index_files
from mvweb.services.storage import files, garbage, pictures
from mvweb.services.storage.database import migrate_if_needed
from search.corpus import Progress
from search.errors import InputError
from search.parallel import batched, on_all_cores

FORMAT, MANIFEST = 1, "mvweb-backup.json"
PASSING = {"mvweb.Batch", "mvweb.Garbage", "mvweb.JournalEntry"}


def write(target: Path, progress: Progress) -> None:
    """The state of one moment, while the server goes on. The target appears only when whole."""
    with (
        garbage.paused(),
        tempfile.NamedTemporaryFile(dir=target.parent, suffix=".partial") as scratch,
    ):
        with zipfile.ZipFile(scratch, "w") as archive:
            with _snapshot():
                progress.stage("Copying the database")
                _write_tables(archive)
                folders, keys = _used_files()
            progress.stage("Copying files", len(folders) + len(keys))
            for key in (*folders, *keys):
                for file in files.below(key) if key in folders else [key]:
                    _write_file(archive, file)
                progress.advance()
        scratch.flush()
        os.fsync(scratch.fileno())
        Path(scratch.name).replace(target)
        Path(scratch.name).touch()  # For the context manager to remove.


def restore(source: Path, progress: Progress) -> None:
    """Into an empty installation of this or a later release, on any database and storage."""
    if any(model._base_manager.exists() for model in _models(apps)):
        raise InputError("This installation already has data; restore into an empty one")
    try:
        with zipfile.ZipFile(source) as archive:
            manifest, executor = json.loads(archive.read(MANIFEST)), MigrationExecutor(connection)
            state = [tuple(node) for node in manifest["migrations"]]
            if manifest["format"] > FORMAT or not executor.loader.graph.nodes.keys() >= {*state}:
                raise InputError(f"{source} is from mvweb {manifest['version']}; upgrade first")
            _restore_files(archive, progress)
            progress.stage("Restoring the database")
            # The rows go into the tables as they were then, and are migrated like any others.
            executor.migrate(state)
            _restore_tables(archive, executor.loader.project_state(state).apps)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise InputError(f"{source}: not an mvweb backup, or a damaged one") from error
    migrate_if_needed()
    _skip_indexed_ids()
    Job.objects.filter(state=Job.State.RUNNING).update(state=Job.State.QUEUED, owner="")


def _models(registry: Any) -> list[Any]:
    ours = registry.get_app_config("mvweb").get_models()
    return [registry.get_model("auth.User"), *(m for m in ours if m._meta.label not in PASSING)]


@contextmanager
def _snapshot() -> Iterator[None]:
    """Unlike `atomic`, it does not take SQLite's write lock."""
    level = "ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else "DEFERRED"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {level}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_tables(archive: zipfile.ZipFile) -> None:
    graph = MigrationExecutor(connection).loader.graph
    state = [node for app in ("auth", "mvweb") for node in graph.leaf_nodes(app)]
    manifest = {"format": FORMAT, "version": __version__, "migrations": state}
    archive.writestr(MANIFEST, json.dumps(manifest))
    for model in _models(apps):
        entry = zipfile.ZipInfo(f"tables/{model._meta.label}.jsonl")
        entry.compress_type = zipfile.ZIP_DEFLATED
        with io.TextIOWrapper(archive.open(entry, "w", force_zip64=True), "utf-8") as table:
            for row in model._base_manager.values().iterator(100):
                table.write(json.dumps(row, default=str) + "\n")


def _used_files() -> tuple[set[str], list[str]]:
    folders = {model.folder for model in TrainedModel.objects.filter(is_ready=True)}
    folders.update(evaluation.folder for evaluation in Evaluation.objects.only("pk"))
    for model in garbage.PICTURE_USERS:
        folders.update(map(pictures.folder, model._base_manager.values_list("picture", flat=True)))
    keys = [key for row in ActiveIndex.objects.all() for key in index_files.keys_of(row)]
    waiting = Job.objects.filter(state__in=(*ACTIVE, *RETRYABLE)) | Job.objects.filter(
        kind="preview"
    )
    for job in waiting:
        if "archive" in job.params:
            keys += filter(None, [job.params["archive"], uploads.shown_differences(job).key])
    return folders, keys


def _write_file(archive: zipfile.ZipFile, key: str) -> None:
    # What can be missing here is a cache that is just being written, or an index to be rebuilt.
    with suppress(FileNotFoundError), default_storage.open(key) as stored:
        if not key.endswith(".partial"):
            with archive.open(f"files/{key}", "w", force_zip64=True) as member:
                shutil.copyfileobj(stored, member)


def _restore_files(archive: zipfile.ZipFile, progress: Progress) -> None:
    def copy(name: str) -> None:
        with archive.open(name) as member:
            default_storage.save(name.removeprefix("files/"), File(member))

    names = [name for name in archive.namelist() if name.startswith("files/")]
    progress.stage("Restoring files", len(names))
    for some in batched(names, 256):
        on_all_cores(copy, some)
        progress.advance(len(some))


@transaction.atomic
def _restore_tables(archive: zipfile.ZipFile, registry: Any) -> None:
    for model in _models(registry):
        for field in model._meta.fields:  # These models are copies, made for this restore.
            field.auto_now = field.auto_now_add = False
        with archive.open(f"tables/{model._meta.label}.jsonl") as table:
            while rows := [model(**json.loads(line)) for line in islice(table, 200)]:
                model._base_manager.bulk_create(rows)
    _reset_sequences(_models(registry))


@transaction.atomic
def _skip_indexed_ids() -> None:
    """Index files still name removed views and products, whose ids must not be given out again."""
    last = 0
    for row in ActiveIndex.objects.all():
        with suppress(NoIndexError):  # Then it is built anew, and forgets them.
            for segment in index_files.members(row):
                last = max(last, int(segment.views.max()), int(segment.products.max()))
    if catalog := Catalog.with_deleted.first():
        for rows in (View.objects, Product.objects):
            last = max(last, rows.aggregate(last=Max("pk"))["last"] or 0)
        marker = Product.objects.create(pk=last + 1, catalog=catalog, key="")
        View.objects.create(pk=last + 1, product=marker)
        _reset_sequences([Product, View])
        marker.delete()


def _reset_sequences(models: list[Any]) -> None:
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
