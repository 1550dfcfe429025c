"""A user's own encoder: an ONNX model with a description, or a class behind an entry point."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from filelock import FileLock
from pydantic import Field, PositiveFloat

from search.arrays import Array
from search.encoders.checkpoint import (
    DESCRIPTION,
    OWN,
    Checkpoint,
    VisionConfig,
    cache_folder,
    file_digest,
)
from search.encoders.encoder import Network, TransformerEncoder, narrowing
from search.errors import InputError
from search.settings import Settings

ENTRY_POINTS = "mvweb.encoders"


class OwnModel(Protocol):
    image_size: int

    def embed(self, pixels: Array) -> Array | tuple[Array, Array]:
        """From RGB bytes of the shape (pictures, side, side, 3), a row for each picture.

        It may also give patch features, of the shape (pictures, patches, channels).
        """


class Description(Settings):
    image_size: int = Field(default=224, ge=16, le=1024)
    # Of each colour, after the bytes have been divided by 255.
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1)
    # The outputs' names. A model with one output needs neither.
    embedding: str = ""
    patches: str = ""


class OwnCheckpoint(Checkpoint, ABC):
    @abstractmethod
    def load(self) -> OwnModel: ...


class OnnxCheckpoint(OwnCheckpoint):
    @cached_property
    def description(self) -> Description:
        file = self.folder / DESCRIPTION
        try:
            return Description().changed(dict(json.loads(file.read_bytes())))
        except (ValueError, TypeError, InputError) as error:
            raise InputError(f"{file}: {error}") from error

    @cached_property
    def stated(self) -> dict[str, Any]:
        return self.description.model_dump()

    @property
    def weights(self) -> Path:
        return self.folder / "model.onnx"

    @cached_property
    def config(self) -> VisionConfig:
        return VisionConfig(OWN, image_size=self.description.image_size)

    @cached_property
    def fingerprint(self) -> str:
        # An exporter may put the weights into a file beside the graph.
        files = sorted(self.folder.glob(f"{self.weights.name}*"))
        return _short_digest(self.stated, list(map(file_digest, files)))

    def load(self) -> OwnModel:
        return _OnnxModel(self)


class PluginCheckpoint(OwnCheckpoint):
    """Its `folder` is only the entry point's name."""

    @cached_property
    def model_class(self) -> Any:
        known = entry_points(group=ENTRY_POINTS)
        if self.folder.name not in known.names:
            raise InputError(
                f"No installed package has the entry point {self.folder.name!r} in {ENTRY_POINTS} "
                f"(there are: {', '.join(sorted(known.names)) or 'none'})"
            )
        return known[self.folder.name].load()

    @cached_property
    def stated(self) -> dict[str, Any]:
        return {"name": self.folder.name, "version": getattr(self.model_class, "version", "")}

    @cached_property
    def config(self) -> VisionConfig:
        return VisionConfig(OWN, image_size=self.model_class.image_size)

    @cached_property
    def fingerprint(self) -> str:
        return _short_digest(self.stated, self.config.image_size)

    def load(self) -> OwnModel:
        return self.model_class()


class OwnEncoder(TransformerEncoder):
    """Without patch features, the embedding stands in as the picture's only patch."""

    checkpoint: OwnCheckpoint

    def _load(self) -> Network:
        model = self.checkpoint.load()

        def network(pixels: Array) -> list[Array]:
            given = model.embed(pixels)
            outputs = given if isinstance(given, tuple) else (given, np.expand_dims(given, 1))
            embeddings, patches = (np.asarray(output, np.float32) for output in outputs)
            if (embeddings.ndim, patches.ndim, len(embeddings)) != (2, 3, len(pixels)):
                raise InputError(
                    f"The encoder {self.checkpoint.folder.name} must give a row for each picture. "
                    f"For {len(pixels)}, its embedding has the shape {embeddings.shape}."
                )
            # A class token and registers come before the square grid.
            patches = patches[:, -(int(patches.shape[1] ** 0.5) ** 2) :]
            return [embeddings, patches, patches @ narrowing(patches.shape[2])]

        return network


@dataclass
class _OnnxModel:
    checkpoint: OnnxCheckpoint

    def __post_init__(self) -> None:
        import openvino

        from search.encoders.runtime import CompiledNetwork

        described, file = self.checkpoint.description, self.checkpoint.weights
        self.image_size = side = described.image_size
        converted = cache_folder() / f"{self.checkpoint.fingerprint}-own.xml"
        try:
            model = openvino.Core().read_model(file)
            shape = model.input().partial_shape
            self._has_colours_last = shape.rank.is_static and shape[len(shape) - 1] == 3
            model.reshape([1, side, side, 3] if self._has_colours_last else [1, 3, side, side])
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise InputError(
                f"{file} is no ONNX model whose one input is a picture of {side} pixels: {cause}"
            ) from error
        self._outputs = _places([output.names for output in model.outputs], described, file)
        with FileLock(converted.with_suffix(".lock")):
            if not converted.with_suffix(".whole").exists():
                openvino.save_model(model, converted, compress_to_fp16=False)
                converted.with_suffix(".whole").touch()
        self._network = CompiledNetwork(converted)

    def embed(self, pixels: Array) -> Array | tuple[Array, Array]:
        described = self.checkpoint.description
        inputs = (pixels / np.float32(255) - described.mean) / described.std
        outputs = self._network(inputs if self._has_colours_last else inputs.transpose(0, 3, 1, 2))
        embeddings, *patches = (outputs[place] for place in self._outputs)
        if embeddings.ndim > 2:  # A map of features, or tokens: their mean stands for the picture.
            patches = patches or [embeddings]
            embeddings = self._as_patches(embeddings).mean(axis=1)
        return (embeddings, self._as_patches(patches[0])) if patches else embeddings

    def _as_patches(self, output: Array) -> Array:
        if output.ndim != 4:
            return output
        grid = output if self._has_colours_last else output.transpose(0, 2, 3, 1)
        return grid.reshape(len(grid), -1, grid.shape[3])


def _places(names: list[set[str]], described: Description, file: Path) -> list[int]:
    """Of the embedding and any patches among the outputs, each of which may have several names."""
    places = {name: place for place, own in enumerate(names) for name in own}
    if len(names) == 1:
        places[""] = 0
    wanted = [described.embedding, *filter(None, [described.patches])]
    if not places.keys() >= {*wanted}:
        raise InputError(
            f"{file} has the outputs {', '.join(sorted(places)).lstrip(', ')}. "
            f"In {DESCRIPTION}, name one of them as `embedding`, and at most one as `patches`."
        )
    return [places[name] for name in wanted]


def _short_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
