"""ONNX models and Python classes as encoders."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from search.encoders.checkpoint import find_checkpoint
from search.encoders.encoder import encoder_for
from search.errors import InputError
from tests.helpers import documented, photo, query, saved, write

KERNELS = np.random.default_rng(0).normal(size=(24, 3, 8, 8)).astype(np.float32)
DESCRIBED = {"image_size": 32, "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]}


def onnx_folder(folder, outputs, has_colours_last=False, **described):
    """A convolution into a `grid` of 4 by 4, which is also given `flat`."""
    order = [0, 3, 1, 2] if has_colours_last else [0, 1, 2, 3]
    nodes = [
        helper.make_node("Transpose", ["pixels"], ["planes"], perm=order),
        helper.make_node("Conv", ["planes", "kernels"], ["grid"], strides=[8, 8]),
        helper.make_node("Flatten", ["grid"], ["flat"]),
    ]
    shape = ["n", "h", "w", 3] if has_colours_last else ["n", 3, "h", "w"]
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(KERNELS, "kernels")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    described = json.dumps(DESCRIBED | described)
    return str(write(folder, {"model.onnx": model.SerializeToString(), "encoder.json": described}))


@pytest.mark.parametrize(
    ("output", "has_colours_last"), [("flat", False), ("flat", True), ("grid", False)]
)
def test_an_onnx_model_gives_what_numpy_does(tmp_path, output, has_colours_last):
    encoder = encoder_for(find_checkpoint(onnx_folder(tmp_path, [output], has_colours_last)))
    pixels = (encoder.pixels(photo(1)) / 255 - DESCRIBED["mean"]) / DESCRIBED["std"]
    grid = np.einsum("aybxc,kcyx->kab", pixels.reshape(4, 8, 4, 8, 3), KERNELS)
    expected = grid.ravel() if output == "flat" else grid.mean(axis=(1, 2))
    [features] = encoder.extract([photo(1)])
    assert features.embedding @ expected / np.linalg.norm(expected) > 0.999
    assert len(features.tokens) == (1 if output == "flat" else 16)


@pytest.mark.parametrize(
    ("described", "files", "cause"),
    [
        ({}, {}, "has the outputs flat, grid"),
        ({"std": [0, 1, 1]}, {}, r"encoder\.json: Setting std"),
        ({}, {"model.onnx": "text"}, "is no ONNX model"),
        ({}, {"encoder.json": "[1"}, r"encoder\.json: Expecting"),
    ],
)
def test_a_mistake_is_named(tmp_path, described, files, cause):
    folder = onnx_folder(tmp_path, ["flat", "grid"], **described)
    write(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        encoder_for(find_checkpoint(folder)).extract([photo(1)])


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    files = {
        "my_package.py": documented("encoders.md")[1],
        "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1",
        "mine-1.dist-info/entry_points.txt": "[mvweb.encoders]\ncolours = my_package:Colours",
    }
    monkeypatch.syspath_prepend(write(tmp_path / "site", files))
    return "plugin:colours"


@pytest.mark.parametrize("kind", ["onnx", "plugin"])
def test_it_is_evaluated_searched_with_and_serves_auto(
    catalog, mvweb, tmp_path, monkeypatch, plugin, kind
):
    onnx_folder(tmp_path / "colours", ["flat", "grid"], embedding="flat", patches="grid")
    monkeypatch.chdir(tmp_path)
    checkpoint = plugin if kind == "plugin" else "colours"
    for method in ("own", "auto"):
        mvweb("index", "--catalog=shop", f"--method={method}", f"--set=checkpoint={checkpoint}")
    monkeypatch.chdir(tmp_path / "site")
    options = ["--catalog=shop", "--json"]
    runs = json.loads(mvweb("evaluate", *options, "--method=own", "--method=siglip2"))["runs"]
    assert (runs[0]["label"], len(runs)) == (checkpoint, 20)
    for method in ("own", "auto"):
        photos = saved(tmp_path, [photo(3), *query(3, 1)])
        answer = json.loads(mvweb("search", *options, f"--method={method}", *photos))
        assert answer["results"][0]["product"] == "p3"
