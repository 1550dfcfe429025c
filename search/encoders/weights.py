"""Loads a Hugging Face checkpoint into the Keras transformer."""

from typing import Any

import cv2
import keras
import ml_dtypes  # noqa: F401 (lets NumPy read bfloat16 checkpoints)
import numpy as np
from safetensors import safe_open

from search.arrays import Array
from search.encoders.checkpoint import Checkpoint, VisionConfig
from search.encoders.vit import FeedForward, text_transformer, vision_transformer


def load_pretrained(checkpoint: Checkpoint, config: VisionConfig) -> keras.Model:
    model = vision_transformer(config)
    with safe_open(checkpoint.weights, "numpy") as file:
        (_dinov2 if config.model_type == "dinov2" else _siglip)(model, config, Tensors(file))
    return model


def load_text_tower(checkpoint: Checkpoint) -> keras.Model:
    config = checkpoint.text_config
    with safe_open(checkpoint.weights, "numpy") as file:
        tensors = Tensors(file, "text_model.")
        model = text_transformer(config, len(tensors["head.bias"]))
        model.get_layer("positions").set_weights([tensors["embeddings.position_embedding.weight"]])
        fill_blocks(model, config, tensors)
        tensors.fill(model.get_layer("head").norm, "final_layer_norm")
        tensors.fill(model.get_layer("projection"), "head")
    return model


class Tensors:
    """A checkpoint's arrays, by their names within one tower."""

    def __init__(self, file: Any, tower: str = "vision_model.") -> None:
        self._file = file
        self._names = {name.removeprefix(tower): name for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def fill(self, layer: keras.Layer, name: str, scale: Array | float = 1) -> None:
        # The checkpoint has output channels first, and Keras has them last.
        weight = self[f"{name}.weight"]
        weight = weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight.T
        bias = self[f"{name}.bias"] if f"{name}.bias" in self._names else np.zeros(weight.shape[-1])
        layer.set_weights([weight * scale, bias * scale])

    def fill_feed_forward(
        self, layer: FeedForward, name: str, norm: str, scale: Array | float = 1
    ) -> None:
        self.fill(layer.norm, f"{name}.{norm}")
        self.fill(layer.widen, f"{name}.mlp.fc1")
        self.fill(layer.narrow, f"{name}.mlp.fc2", scale)


def fill_blocks(model: keras.Model, config: VisionConfig, tensors: Tensors) -> None:
    for depth in range(config.num_hidden_layers):
        block, name = model.get_layer(f"block{depth}"), f"encoder.layers.{depth}"
        tensors.fill(block.norm, f"{name}.layer_norm1")
        for ours, theirs in (("query", "q"), ("key", "k"), ("value", "v"), ("out", "out")):
            tensors.fill(getattr(block.attention, ours), f"{name}.self_attn.{theirs}_proj")
        tensors.fill_feed_forward(block.feed_forward, name, "layer_norm2")


def _siglip(model: keras.Model, config: VisionConfig, tensors: Tensors) -> None:
    patches = model.get_layer("patches")
    tensors.fill(patches.projection, "embeddings.patch_embedding")
    patches.positions.assign(tensors["embeddings.position_embedding.weight"])
    fill_blocks(model, config, tensors)

    head = model.get_layer("head")
    tensors.fill(head.norm, "post_layernorm")
    head.probe.assign(tensors["head.probe"])
    for layer, weight, bias in zip(
        (head.attention.query, head.attention.key, head.attention.value),
        np.split(tensors["head.attention.in_proj_weight"], 3),
        np.split(tensors["head.attention.in_proj_bias"], 3),
        strict=True,
    ):
        layer.set_weights([weight.T, bias])
    tensors.fill(head.attention.out, "head.attention.out_proj")
    tensors.fill_feed_forward(head.feed_forward, "head", "layernorm")


def _dinov2(model: keras.Model, config: VisionConfig, tensors: Tensors) -> None:
    """Layer scales are folded into the layers before them, and the class token into a position."""
    patches = model.get_layer("patches")
    tensors.fill(patches.projection, "embeddings.patch_embeddings.projection")
    first, rest = np.split(tensors["embeddings.position_embeddings"][0], [1])
    side, size = round(len(rest) ** 0.5), (config.grid, config.grid)
    channels = np.ascontiguousarray(rest.T).reshape(-1, side, side)
    resized = [cv2.resize(one, size, interpolation=cv2.INTER_CUBIC).ravel() for one in channels]
    first = first + tensors["embeddings.cls_token"][0]
    patches.positions.assign(np.vstack([first, np.transpose(resized)]))

    for depth in range(config.num_hidden_layers):
        block, name = model.get_layer(f"block{depth}"), f"encoder.layer.{depth}"
        scales = [tensors[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2)]
        tensors.fill(block.norm, f"{name}.norm1")
        for part in ("query", "key", "value"):
            tensors.fill(getattr(block.attention, part), f"{name}.attention.attention.{part}")
        tensors.fill(block.attention.out, f"{name}.attention.output.dense", scales[0])
        tensors.fill_feed_forward(block.feed_forward, name, "norm2", scales[1])
    tensors.fill(model.get_layer("head").norm, "layernorm")
