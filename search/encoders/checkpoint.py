"""Finds a checkpoint, on the Hugging Face Hub or in a folder, and reads its shape."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import platformdirs

from search.encoders import hub
from search.errors import InputError

DEFAULT_CHECKPOINT = "google/siglip2-base-patch16-224"
DEFAULT_DETECTOR = "google/owlvit-base-patch32"
CONFIG, WEIGHTS, KERAS_WEIGHTS = "config.json", "model.safetensors", "model.weights.h5"
VOCABULARY = "vocab.json"
TOKENIZER, TEXT_LENGTH = "tokenizer.model", 64
FORMAT = 1
# A user's own encoder has this type. It is a folder with a description, or a name with a prefix.
OWN, DESCRIPTION, PLUGIN = "own", "encoder.json", "plugin:"
WITHOUT_HUB = "set MVWEB_ENCODER to a folder that holds the encoder"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VisionConfig:
    """A transformer's shape. A checkpoint's config leaves out the values that equal these."""

    model_type: str = "siglip"
    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    image_size: int = 224
    patch_size: int = 16
    layer_norm_eps: float = 1e-6
    hidden_act: str = "gelu_pytorch_tanh"
    # Fine-tuning adds a last linear layer.
    projected: bool = False

    @classmethod
    def of(cls, stated: dict[str, Any]) -> VisionConfig:
        known = {field.name for field in fields(cls)} & stated.keys()
        return cls(**{name: stated[name] for name in known})

    @property
    def grid(self) -> int:
        return self.image_size // self.patch_size


@dataclass(frozen=True)
class VggConfig:
    widths: Sequence[int]
    image_size: int = 256
    model_type: str = "vgg"


@dataclass(frozen=True)
class Checkpoint:
    """A folder from Hugging Face, or one that training wrote."""

    folder: Path

    @cached_property
    def stated(self) -> dict[str, Any]:
        return json.loads((self.folder / CONFIG).read_bytes())

    @property
    def is_ours(self) -> bool:
        return "mvweb_format" in self.stated

    @property
    def weights(self) -> Path:
        return self.folder / (KERAS_WEIGHTS if self.is_ours else WEIGHTS)

    @property
    def folders(self) -> tuple[Path, ...]:
        """From these, `find_encoder` gives it again in another process."""
        return (self.folder,)

    @property
    def trained_on(self) -> frozenset[str]:
        """The digests of the pictures that it has learned from."""
        return frozenset(self.stated.get("trained_on", ()))

    @cached_property
    def config(self) -> VisionConfig | VggConfig:
        stated, kind = self.stated, self.stated.get("model_type")
        if self.is_ours:
            if stated["mvweb_format"] != FORMAT:
                raise InputError(f"{self.folder}: this model is from a later release")
            network = stated["network"]
            return (VggConfig if network["model_type"] == "vgg" else VisionConfig)(**network)
        if kind in {"siglip", "siglip_vision_model"}:
            stated = stated.get("vision_config", stated) | {"model_type": "siglip"}
        elif kind == "dinov2" and not stated.get("use_swiglu_ffn"):
            # Its positions are resampled to the usual 224 pixels.
            wide = stated["hidden_size"] * stated["mlp_ratio"]
            stated = stated | {
                "intermediate_size": wide,
                "image_size": min(224, stated["image_size"]),
            }
        else:
            raise InputError(
                f"{self.folder}: model type {kind!r} is not supported; "
                "use a fixed-resolution SigLIP checkpoint, or DINOv2 up to its large size"
            )
        return VisionConfig.of(stated)

    @property
    def text_config(self) -> VisionConfig:
        """SigLIP's text tower is made of the same blocks."""
        return VisionConfig.of(self.stated["text_config"] | {"model_type": "siglip_text"})

    @cached_property
    def fingerprint(self) -> str:
        """Names the shape and the weights, wherever they lie."""
        return hashlib.sha256(f"{self.config}{file_digest(self.weights)}".encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Paired(Checkpoint):
    """An encoder with a fine-tuned model of it, which gives each picture a second embedding."""

    tuned: Checkpoint

    @property
    def folders(self) -> tuple[Path, ...]:
        return self.folder, self.tuned.folder

    @property
    def trained_on(self) -> frozenset[str]:
        return super().trained_on | self.tuned.trained_on

    @cached_property
    def fingerprint(self) -> str:
        both = Checkpoint(self.folder).fingerprint + self.tuned.fingerprint
        return hashlib.sha256(both.encode()).hexdigest()[:16]


class DetectorCheckpoint(Checkpoint):
    """OWL-ViT's."""

    @cached_property
    def config(self) -> VisionConfig:
        if (kind := self.stated.get("model_type")) != "owlvit":
            raise InputError(f"{self.folder}: the detector must be OWL-ViT, and this is {kind!r}")
        return VisionConfig.of(self.stated["vision_config"] | {"model_type": "owlvit"})

    @property
    def text_config(self) -> VisionConfig:
        return VisionConfig.of(self.stated["text_config"] | {"model_type": "owlvit_text"})


def write_config(folder: Path, config: VisionConfig | VggConfig, trained_on: Iterable[str]) -> None:
    stated = {"mvweb_format": FORMAT, "network": asdict(config), "trained_on": sorted(trained_on)}
    (folder / CONFIG).write_text(json.dumps(stated))


def cache_folder() -> Path:
    """Holds what is derived from weights. Anything in it can be made again."""
    folder = Path(os.environ.get("MVWEB_CACHE") or platformdirs.user_cache_dir("mvweb"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


@cache
def find_checkpoint(name: str) -> Checkpoint:
    """A local folder, a plugin, or a Hub model. The Hub is contacted only if it is not cached."""
    from search.encoders.own import OnnxCheckpoint, PluginCheckpoint  # They build on this module.

    if not name:
        raise InputError("Name your encoder: `mvweb index --method own --set checkpoint=FOLDER`")
    if name.startswith(PLUGIN):
        return PluginCheckpoint(Path(name.removeprefix(PLUGIN)))
    if Path(name).is_file():
        raise InputError(f"The encoder {name} is a file; name the folder that holds it")
    folder = Path(name) if Path(name).is_dir() else _from_hub(name)
    is_onnx = (folder / DESCRIPTION).is_file()
    checkpoint = (OnnxCheckpoint if is_onnx else Checkpoint)(folder.resolve())
    if not (is_onnx or (folder / CONFIG).is_file()):
        raise InputError(f"The encoder {name} has no {CONFIG} or {DESCRIPTION}")
    if not checkpoint.weights.is_file():
        raise InputError(f"The encoder {name} has no {checkpoint.weights.name}")
    return checkpoint


@cache
def find_encoder(name: str, tuned_name: str = "") -> Checkpoint:
    """The checkpoint of that name, paired with the fine-tuned model if one is named."""
    if not tuned_name:
        return find_checkpoint(name)
    untuned, tuned = find_checkpoint(name), find_checkpoint(tuned_name)
    shapes = [
        replace(config, projected=True)
        for config in (untuned.config, tuned.config)
        if isinstance(config, VisionConfig) and config.model_type != OWN
    ]
    if len(shapes) < 2 or shapes[0] != shapes[1]:
        raise InputError(
            f"The fine-tuned model was made from another kind of encoder than {name}. "
            "Go back to the untuned encoder, or train again."
        )
    return Paired(untuned.folder, tuned)


def find_tokenizer(name: str) -> Path | None:
    """SigLIP 2's tokenizer, or None if the checkpoint has none. A failed download is an error."""
    if Path(name).is_dir():
        return file if (file := Path(name, TOKENIZER)).is_file() else None
    return hub.cached(name, TOKENIZER) or hub.download(name, TOKENIZER, WITHOUT_HUB)


def _from_hub(name: str) -> Path:
    if weights := hub.cached(name, WEIGHTS):
        return weights.parent
    logger.info("Downloading %s from Hugging Face (once; 1.5 GB for the default)", name)
    for file in (CONFIG, WEIGHTS):
        if (downloaded := hub.download(name, file, WITHOUT_HUB)) is None:
            raise InputError(f"The encoder {name} has no {file}")
        folder = downloaded.parent
    return folder


def file_digest(file: Path) -> str:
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
