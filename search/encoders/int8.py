"""Rewrites most of a transformer's dense layers as 8-bit 1x1 convolutions.

OpenVINO runs those quickly on every x86 CPU, and 8-bit matrix products only on some. Each input
channel gets its own range, which is folded into the weights.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import openvino
from openvino import opset13 as ops

from search.arrays import Array, unit
from search.images import Photo, to_jpeg
from search.imaging import generated, synthetic

Node = Any

MIN_COSINE = 0.99
# A few channels of some layers reach thousands. Such a layer stays in float.
MAX_OUTLIER = 100


class Statistics(NamedTuple):
    """Of each channel of a layer's input."""

    low: Array
    high: Array
    mean: Array


def quantised(model: openvino.Model) -> openvino.Model | None:
    """Of a model for one picture. None if 8 bits would change its embeddings."""
    model, side, layers = model.clone(), model.input().shape[1], defaultdict(list)
    for node in model.get_ordered_ops():
        is_dense = node.get_type_name() == "MatMul" and "/block" in node.get_friendly_name()
        # Which neurons fire depends too much on the picture for a fixed range to fit them.
        if is_dense and node.input_value(0).get_node().get_type_name() != "Gelu":
            layers[node.input_value(0)].append(node)
    scenes = _scenes(side)
    measured, expected = _statistics(model, list(layers), scenes[:-4]), _embed(model, scenes[-4:])
    for (source, nodes), statistics in zip(layers.items(), measured, strict=True):
        if statistics.high.max() < MAX_OUTLIER * np.median(statistics.high):
            _replace(source, nodes, statistics)
    model.validate_nodes_and_infer_types()
    cosines = (_embed(model, scenes[-4:]) * expected).sum(axis=1)
    return model if cosines.mean() >= MIN_COSINE else None


def _scenes(side: int) -> Array:
    """Made-up pictures, so that the result depends on the weights alone."""
    random = np.random.default_rng(0)
    packages = [generated.package(number) for number in range(12)]
    things = [synthetic.cut_out(Photo("", to_jpeg(one))) for one in packages]
    things += [synthetic.blob(random) for _ in range(12)]
    pictures = [generated.snapshot(0, 0), *synthetic.stand_ins(things, 24, random)]
    return np.stack([np.asarray(one.resize((side, side)), np.float32)[None] for one in pictures])


def _compiled(model: openvino.Model) -> openvino.CompiledModel:
    return openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def _embed(model: openvino.Model, scenes: Array) -> Array:
    network = _compiled(model)
    return unit(np.stack([network(scene)[0].ravel() for scene in scenes]))


def _statistics(model: openvino.Model, sources: list[Node], scenes: Array) -> list[Statistics]:
    probe = _compiled(openvino.Model(list(map(ops.result, sources)), model.get_parameters()))
    per_scene = [
        [(one[0].min(axis=0), one[0].max(axis=0), one[0].mean(axis=0)) for one in outputs.values()]
        for outputs in map(probe, scenes)
    ]
    return [
        Statistics(own[:, 0].min(axis=0), own[:, 1].max(axis=0), own[:, 2].mean(axis=0))
        for own in map(np.array, zip(*per_scene, strict=True))
    ]


def _grid(statistics: Statistics) -> tuple[Array, Array]:
    """Each channel's lowest value and step, with room for what real photos add."""
    low, high, _ = statistics
    reach = (high - low) / 2
    reach = np.maximum(1.4 * reach, 1.8 * np.median(reach))
    return (high + low) / 2 - reach, 2 * reach / 255


def _replace(source: Node, nodes: list[Node], statistics: Statistics) -> None:
    low, step = _grid(statistics)
    _, tokens, width = source.shape
    steps = ops.add(ops.multiply(source, _constant(1 / step)), _constant(-low / step))
    rounded = ops.fake_quantize(steps, *map(_constant, (0, 255, 0, 255)), 256)
    image = ops.transpose(ops.reshape(rounded, [1, 1, tokens, width], False), [0, 3, 1, 2])
    for node in nodes:
        [consumer] = node.output(0).get_target_inputs()
        biased = consumer.get_node()
        weights, bias = _value(node.input_value(1)), _value(biased.input_value(1)).ravel()
        weights = weights if node.get_attributes()["transpose_b"] else weights.T
        scale = np.abs(weights * step).max(axis=1, keepdims=True) / 127 + 1e-20
        whole = np.round(weights * step / scale)
        # The bias takes in the grid's offset, and the mean error of the rounded weights.
        bias = bias + weights @ statistics.mean - (whole * scale) @ ((statistics.mean - low) / step)
        kernel = ops.convert(ops.constant(whole.astype(np.int8)[..., None, None].copy()), "f32")
        kernel = ops.multiply(kernel, _constant(scale[..., None, None]))
        result = ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
        result = ops.transpose(ops.add(result, _constant(bias[None, :, None, None])), [0, 2, 3, 1])
        biased.output(0).replace(ops.reshape(result, [1, tokens, len(bias)], False).output(0))


def _constant(value: Array | float) -> Node:
    return ops.constant(np.array(value, np.float32))


def _value(output: Node) -> Array:
    node = output.get_node()
    return node.data if node.get_type_name() == "Constant" else _value(node.input_value(0))
