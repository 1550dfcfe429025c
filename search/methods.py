"""The search methods by name. Each is imported only when it is used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from search.errors import InputError

if TYPE_CHECKING:
    from search.pipeline.method import AnyMethod


class Listed(NamedTuple):
    preset: str
    title: str


DEFAULT_METHOD = "auto"
TRAINED = ("finetune", "vgg")
METHODS = {
    "auto": Listed("search.auto.method:AUTO", "Automatic"),
    "siglip2": Listed("search.dense:SIGLIP2", "SigLIP 2"),
    "dinov2": Listed("search.dense:DINOV2", "DINOv2"),
    "finetune": Listed("search.dense:SIGLIP2", "Fine-tuned"),
    "vgg": Listed("search.dense:VGG", "VGG"),
    "own": Listed("search.dense:OWN", "Own encoder"),
    "bow": Listed("search.local.method:BOW", "BoW"),
    "svt": Listed("search.local.method:SVT", "SVT"),
    "bop": Listed("search.local.method:BOP", "BoP"),
    "avp": Listed("search.local.method:AVP", "AVP"),
}


def get_method(name: str = DEFAULT_METHOD, **settings: object) -> AnyMethod:
    """For a trained method, give its model's folder as `checkpoint`."""
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}; choose from {', '.join(METHODS)}")
    preset: AnyMethod = resolve_name(METHODS[name].preset)
    return preset.changed(settings)
