"""The settings of the API and the workers. Each is also the environment variable RULEMINE_<NAME>."""

from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.budget import available_threads
from core.data.options import ReadLimits

MEMORY_BROKER = "memory://"


class Settings(BaseSettings, ReadLimits):
    model_config = SettingsConfigDict(env_prefix="RULEMINE_", env_ignore_empty=True, frozen=True, extra="ignore")

    database_url: str = Field("", repr=False)
    broker_url: str = Field(MEMORY_BROKER, repr=False)
    data_dir: Path = Path("rulemine-data")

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

    # What the API accepts.
    max_upload_bytes: PositiveInt = 1 << 30
    max_request_bytes: PositiveInt = 16 << 20
    max_request_depth: PositiveInt = 32
    max_request_rows: PositiveInt = 10_000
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
