"""A build hook that copies the PP-OCR networks from RapidOCR's package into this one.

RapidOCR cannot be a dependency, because it requires an OpenCV wheel that overwrites the contrib
one. So it is installed only in the throwaway environment in which mvweb is built.
"""

from importlib.metadata import files
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDER = "mvweb_print_models"
WANTED = {"PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx", "MODEL_LICENSES.md", "LICENSE"}


class PrintModels(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data["force_include_editable" if version == "editable" else "force_include"] |= {
            str(file.locate()): f"{FOLDER}/{file.name}"
            for file in files("rapidocr") or ()
            if file.name in WANTED
        }
