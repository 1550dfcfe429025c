"""Runs a network on the CPU, compiled once by OpenVINO and cached."""

import hashlib
import logging
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import openvino
from filelock import FileLock

from search.arrays import Array
from search.encoders.checkpoint import Checkpoint, cache_folder
from search.parallel import CORES

EXPORT_VERSION = 1
MANY = 8

logger = logging.getLogger(__name__)

# Any one network fills the cores, and OpenVINO can deadlock if two threads make its first call.
_turn = threading.Lock()


class CompiledNetwork:
    """The model takes one input, since a batch leaves the CPU's cache and is no faster."""

    def __init__(self, model: Path) -> None:
        # All cores on one picture answer soonest, and a core for each picture gets most done.
        self._request = cache(lambda: _compiled(model, 1).create_infer_request())
        self._queue = cache(lambda: openvino.AsyncInferQueue(_compiled(model, CORES), CORES + 1))

    def __call__(self, batch: Array) -> list[Array]:
        inputs = batch[:, None].astype(np.float32)
        with _turn:
            if len(inputs) < MANY:
                outputs = [list(self._request().infer(one).values()) for one in inputs]
            else:
                outputs, queue = [[] for _ in inputs], self._queue()
                queue.set_callback(lambda done, into: into.extend(done.results.values()))
                for one, into in zip(inputs, outputs, strict=True):
                    queue.start_async(one, into)
                queue.wait_all()
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


def _compiled(model: Path, streams: int) -> openvino.CompiledModel:
    core = openvino.Core()
    abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    options = {
        "INFERENCE_PRECISION_HINT": "bf16" if "BF16" in abilities else "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
        "INFERENCE_NUM_THREADS": CORES,
        "NUM_STREAMS": streams,
        "ENABLE_CPU_PINNING": False,  # The web server and the workers share the cores.
    }
    # OpenVINO's own cache is written in place, where another process could read half of it.
    machine = (openvino.get_version(), core.get_property("CPU", "FULL_DEVICE_NAME"), abilities)
    tag = hashlib.sha256(repr((machine, model.stat().st_mtime_ns)).encode()).hexdigest()[:8]
    cached = cache_folder() / model.name
    blob = cached.with_suffix(f".{tag}.blob")
    with FileLock(cached.with_suffix(".lock")):
        if not blob.exists():
            with cached.with_suffix(".partial").open("wb") as file:
                file.write(core.compile_model(model, "CPU", options).export_model().getbuffer())
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(blob)
    return core.import_model(_mapped(blob), "CPU", options)


@cache
def _mapped(file: Path) -> openvino.Tensor:
    """It is kept, because a model goes on reading its weights from here."""
    return openvino.Tensor(np.memmap(file, np.uint8, "c"), shared_memory=True)


def exported(
    checkpoint: Checkpoint, tower: Literal["picture", "text", "objects"] = "picture"
) -> Path:
    target = cache_folder() / f"{checkpoint.fingerprint}-{tower}{EXPORT_VERSION}.xml"
    with FileLock(target.with_suffix(".lock")):
        if not (target.exists() and target.with_suffix(".bin").exists()):
            logger.info("Compiling the %s encoder for this CPU (once; under a minute)", tower)
            done = subprocess.run(
                [
                    sys.executable,
                    "-m",
                    "search.encoders.export",
                    tower,
                    target,
                    *checkpoint.folders,
                ],
                cwd=Path(__file__).parents[2],  # So that no other package named `search` is found.
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
                raise RuntimeError(f"Compiling the encoder failed: {cause}")
    return target
