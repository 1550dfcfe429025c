"""From a method's name to its settings in this installation.

A trained model's method is `vgg:NAME` or `finetune:NAME`. Without the name, it is the latest.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.conf import settings as django_settings

from mvweb.models import ActiveIndex, Catalog, TrainedModel
from mvweb.services.errors import NotFoundError
from mvweb.services.storage import files
from search.encoders.checkpoint import CONFIG, KERAS_WEIGHTS
from search.methods import DEFAULT_METHOD, METHODS, TRAINED, get_method
from search.pipeline.method import AnyMethod

MODELS = "models/"
# The settings that may name a trained model.
NETWORKS = ("checkpoint", "tuned")


def resolve(catalog: Catalog, name: str, settings: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name of the method's index, and the settings less `model`."""
    kind, _, model = name.partition(":")
    if kind not in TRAINED:
        return name, dict(settings)
    rest = {key: value for key, value in settings.items() if key != "model"}
    return _model(catalog, kind, settings.get("model", model)).method, rest


def configured(catalog: Catalog | None, name: str, overrides: Mapping[str, Any]) -> AnyMethod:
    if catalog and name.partition(":")[0] in TRAINED:
        name, overrides = resolve(catalog, name, overrides)
        kind, _, model = name.partition(":")
        return restored(kind, {"checkpoint": _model(catalog, kind, model).folder, **overrides})
    get_method(name)
    # A fine-tuned model belongs to the installation's encoder, and not to one that is named.
    defaults = _defaults(None if "checkpoint" in overrides else catalog, name)
    return restored(name, defaults | dict(overrides))


def _defaults(catalog: Catalog | None, name: str) -> dict[str, Any]:
    """What the installation's variables, and a catalogue's tuned encoder, change in a preset."""
    given = django_settings.MVWEB
    if name != DEFAULT_METHOD:
        return {"checkpoint": given.encoder} if name == "siglip2" else {}
    defaults: dict[str, Any] = {"checkpoint": given.encoder, "detector": given.detector}
    if given.synthetic_views is not None:
        defaults["synthetic_views"] = given.synthetic_views
    if catalog and (tuned := catalog.trained.filter(is_encoder=True).first()):
        defaults["tuned"] = tuned.folder
    return defaults


def stored(method: AnyMethod) -> dict[str, Any]:
    """Its settings, with a storage key for a trained model, so that the data folder can move."""
    settings, root = method.model_dump(mode="json"), f"{files.local_root() / MODELS}/"
    for key in NETWORKS:
        if settings.get(key, "").startswith(root):
            settings[key] = MODELS + settings[key].removeprefix(root)
    return settings


def restored(name: str, settings: Mapping[str, Any]) -> AnyMethod:
    fetched = {
        key: str(_local_folder(settings[key]))
        for key in NETWORKS
        if settings.get(key, "").startswith(MODELS)
    }
    return get_method(name.partition(":")[0]).changed({**settings, **fetched})


def _local_folder(model: str) -> Path:
    """Both of the model's files are fetched into it, if they are stored elsewhere."""
    files.local(f"{model}/{KERAS_WEIGHTS}")
    return files.local(f"{model}/{CONFIG}").parent


def available(catalog: Catalog | None = None) -> list[str]:
    """The untrained methods, one for each model, and a user's own encoder if that has an index."""
    models = TrainedModel.objects.filter(is_ready=True).only("kind", "name")
    own = models.filter(catalog=catalog) if catalog else models
    indexes = catalog.indexes if catalog else ActiveIndex.objects
    lacking = {*TRAINED} if indexes.filter(method="own").exists() else {*TRAINED, "own"}
    return [*(name for name in METHODS if name not in lacking), *(model.method for model in own)]


def _model(catalog: Catalog, kind: str, name: str) -> TrainedModel:
    ready = TrainedModel.objects.filter(kind=kind, is_ready=True).defer("history")
    model = (ready.filter(name=name) if name else ready.filter(catalog=catalog)).first()
    if model is None:
        which = f"named {name!r}" if name else f"for {catalog.name}"
        raise NotFoundError(f"There is no finished {kind} model {which}; see `mvweb train`")
    return model
