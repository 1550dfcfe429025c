"""Trains a model, builds its index, and decides whether it becomes the catalogue's encoder."""

import shutil
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage

from mvweb.models import TrainedModel
from mvweb.services.catalog.catalogs import require_views
from mvweb.services.experiments import trained_models
from mvweb.services.indexes import indexing, presets
from mvweb.services.storage.pictures import STORE
from search.corpus import Corpus, Progress
from search.encoders.checkpoint import Checkpoint, find_checkpoint
from search.encoders.device import gpu_name
from search.holdout import HeldOut
from search.methods import DEFAULT_METHOD
from search.parallel import CORES
from search.training import splits
from search.training.contest import beats, search_scores
from search.training.recipes import RECIPES


def run(model: TrainedModel, progress: Progress) -> None:
    catalog = model.catalog
    if not model.is_ready:
        _train(model, progress)
    indexing.update(catalog, model.method, progress)
    if model.kind != "finetune":
        return
    model.contest = contest(model, progress)
    model.save(update_fields=["contest"])
    progress.log(model.outcome)
    if model.contest["has_won"]:
        trained_models.set_encoder(catalog, model)
        indexing.update(catalog, DEFAULT_METHOD, progress)


def contest(model: TrainedModel, progress: Progress) -> dict[str, Any]:
    """The default search with it and with the current encoder, on the views that it never saw.

    The bare embedding's gain says little, since the default search gets much of that by whitening.
    """
    tuned = presets.configured(model.catalog, DEFAULT_METHOD, {"tuned": model.folder})
    current = presets.configured(model.catalog, DEFAULT_METHOD, {})
    # Pictures may have been added since the training began.
    views = indexing.corpus_views(model.catalog)
    views = [view for view in views if view.id <= model.data.get("last_view", 0)]
    held = set(model.data.get("held", ())) - _checkpoint_of(model, model.method).trained_on
    split = HeldOut(
        [view for view in views if view.picture not in held],
        [[view] for view in views if view.picture in held],
    )
    corpus = Corpus(views, STORE, progress)
    ours, theirs = (search_scores(method, corpus, split) for method in (tuned, current))
    if not (ours and theirs):
        return {"has_won": False}
    return {"has_won": beats(ours, theirs), "tuned": ours["top1"], "current": theirs["top1"]}


def _train(model: TrainedModel, progress: Progress) -> None:
    catalog, recipe = model.catalog, RECIPES[model.kind].changed(model.settings)
    require_views(catalog)
    views = indexing.corpus_views(catalog)
    if model.kind == "vgg":
        categories = dict(catalog.products.values_list("pk", "category"))
        split = splits.by_object(views, categories, recipe.seed)
    else:
        split = splits.by_view(views, recipe.seed)

    def record(**fields: Any) -> None:
        TrainedModel.objects.filter(pk=model.pk).update(**fields)

    data = {
        "classes": len({split.classes[view.product] for view in split.training}),
        "training_views": len(split.training),
        "validation_views": len(split.held),
        "fingerprint": split.fingerprint,
        "held": [view.picture for view in split.held] if model.kind == "finetune" else [],
        "last_view": max(view.id for view in views),
    }
    folder = trained_models.work_folder(model)
    if model.data != data:  # A checkpoint from other data cannot be resumed.
        shutil.rmtree(folder, ignore_errors=True)
        record(history=[], baseline={})
    (target := folder / "model").mkdir(parents=True, exist_ok=True)
    progress.stage("Starting TensorFlow")
    record(data=data, device=gpu_name() or f"CPU, {CORES} cores")
    model.refresh_from_db()

    training = _training(
        model, recipe, Corpus(views, STORE, progress), split, _start(model), folder
    )
    if model.kind == "finetune" and not model.baseline:
        record(baseline=training.score(_checkpoint_of(model, DEFAULT_METHOD)))
    record(history=training.run(target, lambda history: record(history=history)))
    progress.stage("Saving the model")
    _store(target, model.folder)
    record(is_ready=True)
    model.refresh_from_db()
    shutil.rmtree(folder)


def _training(model: TrainedModel, *arguments: Any) -> Any:
    from search.training.finetune import Finetuning
    from search.training.vgg import VggTraining

    return (VggTraining if model.kind == "vgg" else Finetuning)(*arguments)


def _start(model: TrainedModel) -> Checkpoint | None:
    if model.init:
        return _checkpoint_of(model, f"{model.kind}:{model.init}")
    return _checkpoint_of(model, "siglip2") if model.kind == "finetune" else None


def _checkpoint_of(model: TrainedModel, method: str) -> Checkpoint:
    """For the default method, that is the fine-tuned model if it has one."""
    settings = presets.configured(model.catalog, method, {}).model_dump()
    return find_checkpoint(settings.get("tuned") or settings["checkpoint"])


def _store(folder: Path, key: str) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            default_storage.save(f"{key}/{path.name}", File(file))
