"""Trained models: queueing one, using it as a catalogue's encoder, download and deletion."""

import io
import re
import shutil
import zipfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from django.conf import settings as django_settings
from django.db import transaction
from django.db.models import Q

from mvweb.models import ActiveIndex, Catalog, Job, TrainedModel
from mvweb.services import jobs
from mvweb.services.errors import NotFoundError
from mvweb.services.indexes import index_files
from mvweb.services.storage import files, garbage
from search.encoders.checkpoint import CONFIG, KERAS_WEIGHTS
from search.errors import InputError
from search.training.recipes import RECIPES


@transaction.atomic
def create_job(
    catalog: Catalog, kind: str, settings: Mapping[str, Any], init: str = "", name: str = ""
) -> Job:
    if kind not in RECIPES:
        raise InputError(f"Unknown model {kind!r}; choose from {', '.join(RECIPES)}")
    recipe = RECIPES[kind].changed(settings)
    if init:
        init = find(init, kind).name
    taken = set(TrainedModel.objects.values_list("name", flat=True))
    name = name or next(one for n in count(1) if (one := f"{kind}-{n}") not in taken)
    if name in taken or not re.fullmatch(r"[\w-]{1,60}", name, re.ASCII):
        raise InputError("A model needs a new name of up to 60 letters, digits, - and _")
    job = jobs.create("train", f"Train {name} on {catalog.name}", catalog, queue="gpu")
    TrainedModel.objects.create(
        name=name, kind=kind, catalog=catalog, job=job, init=init, settings=recipe.model_dump()
    )
    return job


def find(name: str, kind: str) -> TrainedModel:
    """By its name. The name of its kind means the latest."""
    ready = TrainedModel.objects.filter(is_ready=True, kind=kind)
    if model := ready.filter(name=name).first() or (name == kind and ready.first()):
        return model
    known = ", ".join(ready.values_list("name", flat=True)) or "none"
    raise NotFoundError(f"No finished {kind} model is named {name!r} (there are: {known})")


@transaction.atomic
def set_encoder(catalog: Catalog, model: TrainedModel | None) -> None:
    """`auto` keeps its old index until the next update has built one with this encoder."""
    catalog.trained.update(is_encoder=False)
    if model:
        catalog.trained.filter(pk=model.pk).update(is_encoder=True)


def work_folder(model: TrainedModel) -> Path:
    return django_settings.MVWEB.home / "training" / model.uid.hex


def as_zip(model: TrainedModel) -> io.BytesIO:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in (CONFIG, KERAS_WEIGHTS):
            archive.write(files.local(f"{model.folder}/{name}"), f"{model.name}/{name}")
    buffer.seek(0)
    return buffer


def delete(model: TrainedModel) -> None:
    is_used = Q(settings__checkpoint=model.folder) | Q(settings__tuned=model.folder)
    serving = ActiveIndex.objects.filter(is_used).exclude(method=model.method)
    if model.is_encoder:
        raise InputError("This model is a catalogue's encoder. Go back to the untuned one first.")
    if row := serving.first():
        raise InputError(
            f"Searches of {row.catalog.name} still use this model. "
            "Delete it once the job that updates that catalogue's index has finished."
        )
    discard(model)
    model.job.delete()


def discard(model: TrainedModel) -> None:
    """Its files, and its indexes in every catalogue."""
    for row in ActiveIndex.objects.filter(method=model.method):
        index_files.delete(row)
    garbage.discard([model.folder])
    shutil.rmtree(work_folder(model), ignore_errors=True)
