"""The MVWEB_* environment variables. A bad value stops the start."""

import os
from pathlib import Path
from typing import Literal

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, Field, ValidationError, field_validator

from search.convnet.checkpoint import DEFAULT_CHECKPOINT
from search.settings import Several

PREFIX = "MVWEB_"
# Web servers with keys of their own would refuse each other's sessions.
NEEDS = {"database_url": ["secret_key"], "s3_bucket": ["s3_access_key", "s3_secret_key"]}


class Environment(BaseModel):
    home: Path = platformdirs.user_data_path("mvweb")
    encoder: str = DEFAULT_CHECKPOINT
    broker_url: str = Field("", pattern="^rediss?://")
    database_url: str = Field("", pattern="^postgres(ql)?://")
    s3_bucket: str = ""
    s3_endpoint: str = Field("", pattern="^https?://")
    s3_region: str = "us-east-1"
    s3_access_key: str = ""
    s3_secret_key: str = ""
    milvus_uri: str = Field("", pattern="^(https?://|unix:)")
    milvus_token: str = ""
    secret_key: str = Field("", min_length=32)
    allowed_hosts: Several[str] = ()
    https: bool = False
    picture_hosts: Several[str] = ()
    keep_photos_days: int = Field(30, ge=1, le=3650)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"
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
    for name in NEEDS.keys() & values.keys():
        if missing := [one for one in NEEDS[name] if one not in values]:
            given, needed = (f"{PREFIX}{one}".upper() for one in (name, missing[0]))
            raise ImproperlyConfigured(f"{given} needs {needed} as well")
    try:
        return Environment.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"{PREFIX}{problem['loc'][0]}".upper()
        raise ImproperlyConfigured(f"{name}: {problem['msg']}") from None
