"""Converts a Keras model for OpenVINO: `python -m search.encoders.export TOWER TARGET FOLDER...`.

This runs as a process of its own, so that a process that searches never holds TensorFlow.
"""

import contextlib
import io
import platform
import sys
import tempfile
from pathlib import Path

import keras
import nncf
import openvino

from search.encoders.checkpoint import DetectorCheckpoint, find_encoder
from search.encoders.int8 import quantised
from search.encoders.networks import feature_network
from search.encoders.owl import detector_network
from search.encoders.weights import load_text_tower


def export(model: keras.Model, target: Path, model_type: str) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        full, small = Path(scratch, "full.xml"), Path(scratch, "small.xml")
        model.export(str(full), format="openvino", verbose=False)
        graph = openvino.Core().read_model(full)
        graph.reshape([1, *model.input_shape[1:]])
        # DINOv2's activations on real photos leave the ranges that generated pictures show.
        if platform.machine() == "x86_64" and model_type == "siglip":
            graph = quantised(graph) or graph
        # The remaining dense layers get 8-bit weights, and quantise their input as it comes.
        spared = nncf.Scope(types=["Convolution"], validate=False)
        nncf.disable_logging()
        with contextlib.redirect_stdout(io.StringIO()):  # It draws a progress bar there.
            compressed = nncf.compress_weights(graph, ignored_scope=spared)
        openvino.save_model(compressed, small, compress_to_fp16=False)
        # The .xml file marks a finished export, so it moves last.
        small.with_suffix(".bin").replace(target.with_suffix(".bin"))
        small.replace(target)


if __name__ == "__main__":
    tower, target, checkpoint = sys.argv[1], Path(sys.argv[2]), find_encoder(*sys.argv[3:])
    if tower == "text":
        export(load_text_tower(checkpoint), target, checkpoint.text_config.model_type)
    elif tower == "objects":
        export(detector_network(DetectorCheckpoint(checkpoint.folder)), target, "owlvit")
    else:
        export(feature_network(checkpoint), target, checkpoint.config.model_type)
