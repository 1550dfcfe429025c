"""Runs a network on the CPU, compiled once by OpenVINO and cached."""

import logging
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import openvino
from filelock import FileLock

from search.arrays import Array
from search.convnet.checkpoint import Checkpoint, cache_folder
from search.parallel import CORES

EXPORT_VERSION = 1

logger = logging.getLogger(__name__)


class CompiledNetwork:
    """Takes one picture at a time, since a batch leaves the CPU's cache and is no faster."""

    def __init__(self, model: Path) -> None:
        core = openvino.Core()
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16 else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
            "INFERENCE_NUM_THREADS": CORES,
            "ENABLE_CPU_PINNING": False,  # The web server and the workers share the cores.
        }
        compiled = core.compile_model(model, "CPU", options)
        self._request = compiled.create_infer_request()
        self._turn = threading.Lock()

    def __call__(self, pixels: Array) -> list[Array]:
        with self._turn:
            outputs = [self._request.infer(one[None].astype(np.float32)).values() for one in pixels]
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


def exported(checkpoint: Checkpoint) -> Path:
    target = cache_folder() / f"{checkpoint.fingerprint}-{EXPORT_VERSION}.xml"
    with FileLock(target.with_suffix(".lock")):
        if not (target.exists() and target.with_suffix(".bin").exists()):
            logger.info("Compiling the encoder for this CPU (once; under a minute)")
            done = subprocess.run(
                [sys.executable, "-m", "search.convnet.export", checkpoint.folder, target],
                cwd=Path(__file__).parents[2],  # So that no other package named `search` is found.
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
                raise RuntimeError(f"Compiling the encoder failed: {cause}")
    return target
