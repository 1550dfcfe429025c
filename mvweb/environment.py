"""The MVWEB_* environment variables. A bad value stops the start."""

import os
from pathlib import Path
from typing import Literal

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, Field, ValidationError, field_validator

from search.convnet.checkpoint import DEFAULT_CHECKPOINT

PREFIX = "MVWEB_"


class Environment(BaseModel):
    home: Path = platformdirs.user_data_path("mvweb")
    encoder: str = DEFAULT_CHECKPOINT
    broker_url: str = Field("", pattern="^rediss?://")
    milvus_uri: str = Field("", pattern="^(https?://|unix:)")
    milvus_token: str = ""
    secret_key: str = Field("", min_length=32)
    allowed_hosts: str = ""
    # The `search` library reads this one itself; it is here to be checked.
    runtime: Literal["openvino", "tensorflow"] = "openvino"
    debug: bool = False
    max_upload_mb: int = Field(8000, ge=1)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("encoder")
    @classmethod
    def _absolute_if_folder(cls, encoder: str) -> str:
        folder = Path(encoder).expanduser()
        return str(folder.resolve()) if folder.is_dir() else encoder


def read_environment() -> Environment:
    values = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value
    }
    try:
        return Environment.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"{PREFIX}{problem['loc'][0]}".upper()
        raise ImproperlyConfigured(f"{name}: {problem['msg']}") from None
