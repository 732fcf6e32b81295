"""Every setting, read from the environment as `LABKIN_` and its name in capitals."""

import os
from pathlib import Path
from typing import Literal

import psutil
from pydantic import (
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///"),
    "redis_url": ("redis://", "rediss://", "unix://"),
    "storage_url": ("s3://",),
}


def _half_the_memory() -> ByteSize:
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    total = psutil.virtual_memory().total
    return ByteSize((min(int(limit), total) if limit.isdigit() else total) // 2)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LABKIN_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("labkin-data")
    api_key: SecretStr | None = Field(None, min_length=1)
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    storage_url: SecretStr | None = None

    worker_threads: PositiveInt = 1
    fit_threads: PositiveInt = max(1, (os.cpu_count() or 1) - 1)  # leave a core for queries
    memory_budget: ByteSize = Field(default_factory=_half_the_memory)

    max_upload_bytes: ByteSize = ByteSize(2 << 30)
    max_body_bytes: ByteSize = ByteSize(256 << 20)
    max_features: PositiveInt = 1_000_000
    max_samples: PositiveInt = 10_000_000
    max_json_depth: PositiveInt = 32
    max_k: PositiveInt = 10_000
    max_batch_queries: PositiveInt = 10_000
    max_batch_neighbors: PositiveInt = 2_000_000
    max_queued_jobs: PositiveInt = 1_000
    max_job_seconds: PositiveFloat = 3_600
    max_requests: PositiveInt = 512
    max_stall_seconds: PositiveFloat = 60

    lease_seconds: PositiveFloat = 10
    stale_seconds: PositiveFloat = 30
    pending_seconds: PositiveFloat = 900

    log_level: Literal["info", "warning", "error"] = "info"
    log_format: Literal["json", "text"] | None = None  # by default text at a terminal, else JSON

    @field_validator(*_SCHEMES)
    @classmethod
    def _has_known_scheme(cls, url: SecretStr | None, field: ValidationInfo) -> SecretStr | None:
        schemes = _SCHEMES[str(field.field_name)]
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError(f"must start with {' or '.join(schemes)}")
        return url

    @property
    def database_file(self) -> Path:
        """SQLite's file, unless `database_url` is set."""
        return self.data_dir / "labkin.db"

    @property
    def key_file(self) -> Path:
        """Where the generated first key is kept, for the command line to find."""
        return self.data_dir / "admin.key"

    def environment(self) -> dict[str, str]:
        """The variables that give another process these settings."""
        return {
            f"LABKIN_{name.upper()}": (
                value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            )
            for name, value in self
            if value is not None
        }

    def past(self, setting: str, what: str) -> str:
        """The message for `what`, which exceeds the limit that `setting` holds."""
        limit = getattr(self, setting)
        shown = limit.human_readable() if isinstance(limit, ByteSize) else f"{limit:,.0f}"
        return f"{what}, and the limit is {shown}. The setting LABKIN_{setting.upper()} raises it."
