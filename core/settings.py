"""The settings of the API and the workers. Each is also the environment variable RULEMINE_<NAME>."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from core.data.options import ReadLimits
from core.machine import available_threads

MEMORY_BROKER = "memory://"


def _split(value: Any) -> Any:
    return [entry.strip() for entry in value.split(",") if entry.strip()] if isinstance(value, str) else value


def _as_origin(text: str) -> str:
    """Return the origin as a browser sends it."""
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/?#*\s]+", origin):
        raise ValueError(f"{text} is no origin, such as https://shop.example")
    default_port = {"http": ":80", "https": ":443"}.get(origin.partition(":")[0], "")
    return origin.removesuffix(default_port)


Origin = Annotated[str, AfterValidator(_as_origin)]
PATH_PREFIX = r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?"


class Settings(BaseSettings, ReadLimits):
    model_config = SettingsConfigDict(env_prefix="RULEMINE_", env_ignore_empty=True, frozen=True, extra="ignore")

    database_url: str = Field("", repr=False)
    broker_url: str = Field(MEMORY_BROKER, repr=False)
    data_dir: Path = Path("rulemine-data")

    # Where the API is called from, and whom the workers may call.
    root_path: str = Field("", pattern=f"^{PATH_PREFIX}$")
    cors_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split)] = []
    webhook_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []

    # How long things are kept. None is for ever.
    keep_jobs_days: PositiveFloat | None = None
    keep_datasets_days: PositiveFloat | None = None
    keep_rulesets_days: PositiveFloat | None = None

    # Workers.
    concurrency: PositiveInt = 2
    threads: PositiveInt = Field(default_factory=available_threads)
    lease_seconds: float = Field(20, ge=1)
    max_attempts: PositiveInt = 5

    # What a job may use, and what is kept of its rules.
    max_results: int = Field(200_000_000, ge=1, le=1_000_000_000)
    max_seconds: PositiveFloat = 6 * 3600
    max_memory_mb: PositiveInt = 16_384
    sql_rules: NonNegativeInt = 100_000
    cache_mb: NonNegativeInt = 1024
    max_stale_seconds: NonNegativeFloat = 300

    # What the API accepts.
    max_upload_bytes: PositiveInt = 4 << 30
    max_request_bytes: PositiveInt = 16 << 20
    max_request_depth: PositiveInt = 32
    max_request_values: PositiveInt = 2_500_000
    max_request_rows: PositiveInt = 10_000
    max_recommendations: PositiveInt = 100_000
    max_answer_bytes: PositiveInt = 256 << 20
    max_batch_jobs: PositiveInt = 2000
    max_queue_length: PositiveInt = 50_000
    max_requests_per_second: PositiveInt = 20_000

    @property
    def url(self) -> str:
        """The URL of the database, which by default is an SQLite file in `data_dir`."""
        return self.database_url or f"sqlite:///{self.data_dir.resolve() / 'rulemine.db'}"

    @property
    def embedded(self) -> bool:
        """Whether the API hosts the worker: the in-memory broker reaches no other process."""
        return self.broker_url == MEMORY_BROKER
