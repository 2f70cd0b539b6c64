"""Everything an operator can set. Each field is also an `ERRORBAR_*` environment variable."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 2**20


class Settings(BaseSettings):
    """docs/deployment.md explains each field; a test keeps the two in step."""

    model_config = SettingsConfigDict(
        env_prefix="ERRORBAR_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    # Access
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    allow_unauthenticated: bool = False
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    root_path: str = Field(default="", pattern=r"^(/[\w.~-]+)*/?$")

    # Storage
    data_dir: Path = Field(default_factory=lambda: user_data_path("errorbar", appauthor=False))
    database_url: SecretStr | None = None
    cache_bytes: int = Field(default=256 * MIB, ge=0)

    # Jobs
    scheduler: str | None = None
    workers: PositiveInt | None = None
    slice_seconds: PositiveFloat = 1.0
    lease_seconds: PositiveFloat = 10.0

    # Logs
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    # Limits on a request
    max_body_bytes: PositiveInt = 256 * MIB
    max_decompressed_bytes: PositiveInt = 256 * MIB
    max_json_depth: PositiveInt = 32
    max_rows: PositiveInt = 1_000_000
    max_columns: PositiveInt = 2_000
    max_cells: PositiveInt = 25_000_000
    max_classes: PositiveInt = 100
    max_question_rows: PositiveInt = 500_000

    # Limits on the requests that one replica has in hand
    max_request_seconds: PositiveFloat = 1800.0
    max_bytes_in_flight: PositiveInt = 1024 * MIB
    max_requests_in_flight: PositiveInt = 128
    client_timeout_seconds: PositiveFloat = 30.0

    # Limits on a fit
    max_weights: PositiveInt = 20_000
    max_stored_draws: PositiveInt = 50_000_000
    max_work: PositiveFloat = 1e15
    max_queue: PositiveInt = 500
    max_job_seconds: PositiveFloat = 4 * 3600.0
    max_worker_bytes: PositiveInt = 4096 * MIB
    max_attempts: PositiveInt = 3

    @field_validator("api_keys", "allowed_hosts", mode="before")
    @classmethod
    def _split_on_commas(cls, value: object) -> object:
        if isinstance(value, str):
            return [part.strip() for part in value.split(",") if part.strip()]
        return value

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _lower(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("root_path")
    @classmethod
    def _no_last_slash(cls, value: str) -> str:
        return value.rstrip("/")

    @field_validator("data_dir")
    @classmethod
    def _anchor(cls, value: Path) -> Path:
        return value.expanduser().absolute()


def variable(field: str) -> str:
    """Name the environment variable of a field, for messages that say what to change."""
    return f"ERRORBAR_{field.upper()}"
