"""The MVWEB_* environment variables. A bad value stops the start."""

from pathlib import Path
from typing import Literal

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from search.encoders.checkpoint import DEFAULT_CHECKPOINT, DEFAULT_DETECTOR
from search.settings import Several

PREFIX = "MVWEB_"
# Web servers with keys of their own would refuse each other's sessions.
NEEDS = {"database_url": ["secret_key"], "s3_bucket": ["s3_access_key", "s3_secret_key"]}


class Environment(BaseSettings):
    # Lists are written with commas, and not as JSON.
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, enable_decoding=False, validate_default=False
    )

    home: Path = platformdirs.user_data_path("mvweb")
    encoder: str = DEFAULT_CHECKPOINT
    detector: str = DEFAULT_DETECTOR
    synthetic_views: int | None = Field(default=None, ge=0, le=5000)
    broker_url: str = Field(default="", pattern="^rediss?://")
    database_url: str = Field(default="", pattern="^postgres(ql)?://")
    s3_bucket: str = ""
    s3_endpoint: str = Field(default="", pattern="^https?://")
    s3_region: str = "us-east-1"
    s3_access_key: str = ""
    s3_secret_key: str = ""
    milvus_uri: str = Field(default="", pattern="^(https?://|unix:)")
    milvus_token: str = ""
    secret_key: str = Field(default="", min_length=32)
    allowed_hosts: Several[str] = ()
    https: bool = False
    picture_hosts: Several[str] = ()
    # Searches a minute with one publishable token: by one visitor, and by all together.
    visitor_searches: int = Field(default=60, ge=1)
    storefront_searches: int = Field(default=600, ge=1)
    keep_photos_days: int = Field(default=30, ge=1, le=3650)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"
    # The `search` library reads this one itself; it is here to be checked.
    runtime: Literal["openvino", "tensorflow"] = "openvino"
    debug: bool = False
    max_upload_mb: int = Field(default=8000, ge=1)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("encoder", "detector")
    @classmethod
    def _absolute_if_folder(cls, name: str) -> str:
        folder = Path(name).expanduser()
        return str(folder.resolve()) if folder.is_dir() else name


def read_environment() -> Environment:
    try:
        environment = Environment()
    except ValidationError as error:
        problem = error.errors()[0]
        raise ImproperlyConfigured(f"{_variable(problem['loc'][0])}: {problem['msg']}") from None
    given = environment.model_fields_set
    for name in NEEDS.keys() & given:
        if missing := [needed for needed in NEEDS[name] if needed not in given]:
            raise ImproperlyConfigured(f"{_variable(name)} needs {_variable(missing[0])} as well")
    return environment


def _variable(field: object) -> str:
    return f"{PREFIX}{field}".upper()
