"""Finds a pretrained checkpoint, on the Hugging Face Hub or in a folder, and reads its shape."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import platformdirs

from search.errors import InputError

DEFAULT_CHECKPOINT = "google/siglip2-base-patch16-224"
CONFIG, WEIGHTS = "config.json", "model.safetensors"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VisionConfig:
    """A checkpoint's config leaves out the values that equal these defaults."""

    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    image_size: int = 224
    patch_size: int = 16
    layer_norm_eps: float = 1e-6
    hidden_act: str = "gelu_pytorch_tanh"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    @cached_property
    def config(self) -> VisionConfig:
        stated = json.loads((self.folder / CONFIG).read_bytes())
        if stated.get("model_type") not in {"siglip", "siglip_vision_model"}:
            raise InputError(
                f"{self.folder}: model type {stated.get('model_type')!r} is not supported; "
                "use a fixed-resolution SigLIP checkpoint"
            )
        vision = stated.get("vision_config", stated)
        known = {field.name for field in fields(VisionConfig)} & vision.keys()
        return VisionConfig(**{name: vision[name] for name in known})

    @cached_property
    def fingerprint(self) -> str:
        """Names the shape and the weights, wherever they lie."""
        return hashlib.sha256(f"{self.config}{_digest(self.weights)}".encode()).hexdigest()[:16]


def cache_folder() -> Path:
    """Holds what is derived from weights. Anything in it can be made again."""
    folder = Path(os.environ.get("MVWEB_CACHE") or platformdirs.user_cache_dir("mvweb"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


@cache
def find_checkpoint(name: str) -> Checkpoint:
    """A local folder, or a Hub model. The Hub is contacted only if it is not cached."""
    folder = Path(name) if Path(name).is_dir() else _from_hub(name)
    for needed in (CONFIG, WEIGHTS):
        if not (folder / needed).is_file():
            raise InputError(f"The encoder {name} has no {needed}")
    return Checkpoint(folder.resolve())


def _from_hub(name: str) -> Path:
    import huggingface_hub as hub

    try:
        weights = hub.try_to_load_from_cache(name, WEIGHTS)
        if not isinstance(weights, str):
            logger.info("Downloading %s from Hugging Face (once; 1.5 GB for the default)", name)
            hub.hf_hub_download(name, CONFIG)
            weights = hub.hf_hub_download(name, WEIGHTS)
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise InputError(
            f"The encoder {name} is not a folder, and downloading it from Hugging Face failed "
            f"({type(error).__name__}). Check the name and the connection, or set MVWEB_ENCODER "
            "to a folder that holds it."
        ) from error
    return Path(weights).parent


def _digest(file: Path) -> str:
    """The file's SHA-256, remembered because hashing gigabytes would slow every start."""
    status = file.stat()
    identity = f"{file.resolve()} {status.st_size} {status.st_mtime_ns}"
    memo = cache_folder() / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.sha256"
    if memo.exists() and (remembered := memo.read_text()):
        return remembered
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    memo.write_text(digest)
    return digest
