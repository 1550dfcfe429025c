"""A checkpoint as a Keras model, and the outputs that search takes from it."""

from itertools import takewhile

import keras
import numpy as np
from keras import ops

from search.encoders.checkpoint import Checkpoint, Paired, VggConfig, VisionConfig
from search.encoders.encoder import narrowing
from search.encoders.vgg import vgg
from search.encoders.vit import Tensor, vision_transformer
from search.encoders.weights import load_pretrained


def load_network(checkpoint: Checkpoint) -> keras.Model:
    """From pixels to the embedding."""
    config = checkpoint.config
    if isinstance(config, VisionConfig) and not checkpoint.is_ours:
        return load_pretrained(checkpoint, config)
    model = vgg(config) if isinstance(config, VggConfig) else vision_transformer(config)
    model.load_weights(checkpoint.weights)
    return model


def feature_network(checkpoint: Checkpoint) -> keras.Model:
    """The embedding, and what `Encoder` takes from an inner layer in the same pass."""
    model, config = load_network(checkpoint), checkpoint.config
    if isinstance(config, VggConfig):
        return keras.Model(model.input, [model.output, model.get_layer("fc6").output])
    depth = max(0, config.num_hidden_layers * 3 // 4 - 1)
    tokens = model.get_layer(f"block{depth}").output[:, -(config.grid**2) :]
    narrowed = ops.matmul(ops.cast(tokens, "float32"), narrowing(config.hidden_size))
    outputs = [model.output, tokens, narrowed]
    if isinstance(checkpoint, Paired):
        outputs.append(_branched_off(model, load_network(checkpoint.tuned)))
    return keras.Model(model.input, outputs)


def _branched_off(untuned: keras.Model, tuned: keras.Model) -> Tensor:
    """The tuned embedding of `untuned`'s input. The layers that tuning left alone run only once."""
    shared = list(takewhile(_are_alike, zip(untuned.layers, tuned.layers, strict=False)))
    values = untuned.layers[len(shared) - 1].output
    for layer in tuned.layers[len(shared) :]:
        layer.name += "_tuned"  # A model's layers need names of their own.
        values = layer(values)
    return values


def _are_alike(layers: tuple[keras.Layer, keras.Layer]) -> bool:
    one, other = (layer.get_weights() for layer in layers)
    return all(map(np.array_equal, one, other, strict=True))
