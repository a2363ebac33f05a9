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
    """The URL of Postgres. Without it, the database is an SQLite file in `data_dir`."""
    broker_url: str = Field(MEMORY_BROKER, repr=False)
    """The URL of Redis. Without it, the API's process runs the jobs itself."""
    data_dir: Path = Path("rulemine-data")
    """The folder that holds the SQLite file."""

    # Where the API is called from, and whom the workers may call.
    root_path: str = Field("", pattern=f"^{PATH_PREFIX}$")
    """The path under which a proxy offers the API, such as `/mining`."""
    cors_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split)] = []
    """The sites whose pages may call the API from a browser, between commas."""
    webhook_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    """The hosts that a webhook may call, between commas."""

    # How long things are kept. None is for ever.
    keep_jobs_days: PositiveFloat | None = None
    """Delete a job and its output this many days after it ended. By default jobs are kept for ever."""
    keep_datasets_days: PositiveFloat | None = None
    """Delete a data set that no job has used for this many days."""
    keep_rulesets_days: PositiveFloat | None = None
    """Delete a rule set that has no alias, and has not been used for this many days."""

    # Workers.
    concurrency: PositiveInt = 2
    """How many single jobs a worker runs at once. Batches, shards and uploads have pools of their own."""
    threads: PositiveInt = Field(default_factory=available_threads)
    """How many cores one job may use. By default it may use all of them."""
    lease_seconds: float = Field(20, ge=1)
    """A worker that is silent for this long loses its job to another worker."""
    max_attempts: PositiveInt = 5
    """A job that is lost this often fails with `worker_lost`. In its first 20 attempts, a loss before its work began
    does not count."""

    # What a job may use, and what is kept of its rules.
    max_results: int = Field(200_000_000, ge=1, le=1_000_000_000)
    """The highest `limits.max_results` that a job may ask for."""
    max_seconds: PositiveFloat = 6 * 3600
    """The default and the ceiling of a job's `limits.max_seconds`."""
    max_memory_mb: PositiveInt = 16_384
    """The default and the ceiling of a job's `limits.max_memory_mb`."""
    sql_rules: NonNegativeInt = 100_000
    """How many rules of each rule set are also written to the plain table `rules`, for BI tools."""
    cache_mb: NonNegativeInt = 1024
    """The memory in which each API process keeps rule sets."""
    max_stale_seconds: NonNegativeFloat = 300
    """How long predictions go on while the database cannot be reached."""

    # What the API accepts.
    max_upload_bytes: PositiveInt = 4 << 30
    """The largest file that can be uploaded."""
    max_request_bytes: PositiveInt = 16 << 20
    """The largest JSON body."""
    max_request_depth: PositiveInt = 32
    """How deeply a JSON body may be nested. A deeper one gets the status 422."""
    max_request_values: PositiveInt = 2_500_000
    """The most values in a JSON body. A list or an object counts as ten."""
    max_request_rows: PositiveInt = 10_000
    """The most rows or baskets in one request for predictions or recommendations. Each may have 100,000 values."""
    max_recommendations: PositiveInt = 100_000
    """The most items that one request may ask for, which is its baskets times its `limit`."""
    max_answer_bytes: PositiveInt = 256 << 20
    """The largest answer of predictions or recommendations."""
    max_batch_jobs: PositiveInt = 2000
    """The most jobs in one batch."""
    max_queue_length: PositiveInt = 50_000
    """The most jobs that one workspace may have waiting. A further one gets the status 429."""
    max_requests_per_second: PositiveInt = 20_000
    """The most requests a second for each key and API process. A further one gets the status 429."""

    @property
    def url(self) -> str:
        """The URL of the database, which by default is an SQLite file in `data_dir`."""
        return self.database_url or f"sqlite:///{self.data_dir.resolve() / 'rulemine.db'}"

    @property
    def embedded(self) -> bool:
        """Whether the API hosts the worker: the in-memory broker reaches no other process."""
        return self.broker_url == MEMORY_BROKER
