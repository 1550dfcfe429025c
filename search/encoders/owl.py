"""OWL-ViT (Minderer and others, 2022) in Keras, with a few general prompts built in."""

import json

import keras
import numpy as np
from keras import layers, ops
from safetensors import safe_open
from scipy.special import logit

from search.arrays import Array, unit
from search.encoders.checkpoint import VOCABULARY, DetectorCheckpoint
from search.encoders.vit import ACTIVATIONS, Norm, Patches, Tensor, blocks
from search.encoders.weights import Tensors, fill_blocks

# Each has two words, and each word is one token.
PROMPTS = ("a product", "an object", "a package", "an item")


def detector_network(checkpoint: DetectorCheckpoint) -> keras.Model:
    """From pixels to a box for each patch, and the log odds that the box fits each prompt.

    A box is its centre's x and y, its width and its height, as fractions of the picture.
    """
    config = checkpoint.config
    pixels = keras.Input((config.image_size, config.image_size, 3), name="pixels")
    with safe_open(checkpoint.weights, "numpy") as file:
        tensors = Tensors(file, "owlvit.vision_model.")

        def normalised(name: str, values: Tensor) -> Tensor:
            tensors.fill(layer := Norm(config), name)
            return layer(values)

        def dense(name: str, values: Tensor) -> Tensor:
            layer = layers.Dense(len(tensors[f"{name}.bias"]))
            result = layer(values)
            tensors.fill(layer, name)
            return result

        tokens = blocks(config, normalised("pre_layernorm", Patches(config)(pixels)))
        tokens = normalised("post_layernorm", tokens)
        patches = normalised("layer_norm", tokens[:, 1:] * tokens[:, :1])

        hidden = patches
        for name in ("box_head.dense0", "box_head.dense1"):
            hidden = ACTIVATIONS["gelu"](dense(name, hidden))
        boxes = ops.sigmoid(dense("box_head.dense2", hidden) + _box_priors(config.grid))

        meanings = dense("class_head.dense0", patches)
        meanings /= ops.sqrt(ops.sum(ops.square(meanings), [-1], keepdims=True))
        prompts = _embedded_prompts(checkpoint, Tensors(file, "owlvit.text_model."))
        shifted = ops.matmul(meanings, prompts.T) + dense("class_head.logit_shift", patches)
        log_odds = shifted * (ops.elu(dense("class_head.logit_scale", patches)) + 1)

        model = keras.Model(pixels, [boxes, log_odds])
        _fill_patches(model.get_layer("patches"), tensors)
        fill_blocks(model, config, tensors)
    return model


def _fill_patches(patches: Patches, tensors: Tensors) -> None:
    tensors.fill(patches.projection, "embeddings.patch_embedding")
    positions = tensors["embeddings.position_embedding.weight"]
    first = positions[0] + tensors["embeddings.class_embedding"]
    patches.positions.assign(np.vstack([first, positions[1:]]))


def _box_priors(grid: int) -> Array:
    """The box head gives a correction to each patch's own box, in log odds."""
    rows, columns = np.indices((grid, grid)).reshape(2, -1) + 1
    boxes = np.column_stack([columns, rows, np.ones((grid**2, 2))]) / grid
    return logit(boxes.clip(1e-4, 1 - 1e-4)).astype(np.float32)


def _embedded_prompts(checkpoint: DetectorCheckpoint, tensors: Tensors) -> Array:
    vocabulary = json.loads((checkpoint.folder / VOCABULARY).read_bytes())
    texts = [
        ["<|startoftext|>", *(f"{word}</w>" for word in prompt.split()), "<|endoftext|>"]
        for prompt in PROMPTS
    ]
    ids = np.array([[vocabulary[token] for token in text] for text in texts])
    rows = tensors["embeddings.token_embedding.weight"][ids]
    rows += tensors["embeddings.position_embedding.weight"][: ids.shape[1]]

    config, tokens = checkpoint.text_config, keras.Input(rows.shape[1:])
    tensors.fill(norm := Norm(config), "final_layer_norm")
    tower = keras.Model(tokens, norm(blocks(config, tokens))[:, -1])
    fill_blocks(tower, config, tensors)
    return unit(ops.convert_to_numpy(tower(rows)) @ tensors["owlvit.text_projection.weight"].T)
