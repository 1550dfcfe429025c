"""Loads a Hugging Face checkpoint into the Keras transformer."""

import keras
import ml_dtypes  # noqa: F401 (lets NumPy read bfloat16 checkpoints)
import numpy as np
from safetensors import safe_open

from search.arrays import Array
from search.convnet.checkpoint import Checkpoint
from search.convnet.vit import FeedForward, vision_transformer


def load_pretrained(checkpoint: Checkpoint) -> keras.Model:
    model = vision_transformer(checkpoint.config)
    with safe_open(checkpoint.weights, "numpy") as file:
        names = {name.removeprefix("vision_model."): name for name in file.keys()}  # noqa: SIM118

        def read(name: str) -> Array:
            return np.asarray(file.get_tensor(names[name]), np.float32)

        def fill(layer: keras.Layer, name: str) -> None:
            # The checkpoint has output channels first, and Keras has them last.
            weight = read(f"{name}.weight")
            weight = weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight.T
            layer.set_weights([weight, read(f"{name}.bias")])

        def fill_feed_forward(layer: FeedForward, name: str, norm: str) -> None:
            fill(layer.norm, f"{name}.{norm}")
            fill(layer.widen, f"{name}.mlp.fc1")
            fill(layer.narrow, f"{name}.mlp.fc2")

        patches = model.get_layer("patches")
        fill(patches.projection, "embeddings.patch_embedding")
        patches.positions.assign(read("embeddings.position_embedding.weight"))

        for depth in range(checkpoint.config.num_hidden_layers):
            block, name = model.get_layer(f"block{depth}"), f"encoder.layers.{depth}"
            fill(block.norm, f"{name}.layer_norm1")
            fill(block.attention.query, f"{name}.self_attn.q_proj")
            fill(block.attention.key, f"{name}.self_attn.k_proj")
            fill(block.attention.value, f"{name}.self_attn.v_proj")
            fill(block.attention.out, f"{name}.self_attn.out_proj")
            fill_feed_forward(block.feed_forward, name, "layer_norm2")

        head = model.get_layer("head")
        fill(head.norm, "post_layernorm")
        head.probe.assign(read("head.probe"))
        for layer, weight, bias in zip(
            (head.attention.query, head.attention.key, head.attention.value),
            np.split(read("head.attention.in_proj_weight"), 3),
            np.split(read("head.attention.in_proj_bias"), 3),
            strict=True,
        ):
            layer.set_weights([weight.T, bias])
        fill(head.attention.out, "head.attention.out_proj")
        fill_feed_forward(head.feed_forward, "head", "layernorm")
    return model
