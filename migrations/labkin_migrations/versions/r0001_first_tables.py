"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, String

revision = "0001"
down_revision = None


def _required(name: str, *arguments: Any, **options: Any) -> Column[Any]:
    return Column(name, *arguments, nullable=False, **options)


def _entity(table: str, *columns: Column[Any]) -> None:
    id = Column("id", String, primary_key=True)
    op.create_table(table, id, _required("created_at", Double), *columns)


def upgrade() -> None:
    state = op.create_table(
        "state",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        _required("changes", BigInteger),
        _required("keep_files_until", Double),
    )
    op.bulk_insert(state, [{"id": 1, "changes": 0, "keep_files_until": 0}])
    _entity(
        "datasets",
        _required("name", String, unique=True),
        _required("version", BigInteger),
        _required("revision", BigInteger),
        _required("updated_at", Double),
        _required("metric", String),
        _required("n_features", BigInteger),
        _required("next_sequence", BigInteger),
        _required("features_file", String),
        _required("segments", JSON),
        _required("models", JSON),
        _required("aliases", JSON),
        _required("reading", JSON),
    )
    _entity(
        "models",
        _required("dataset_id", String, ForeignKey("datasets.id", ondelete="CASCADE"), index=True),
        _required("job_id", String, unique=True),
        _required("pipeline_file", String),
        Column("metric", String),
        _required("document", JSON),
    )
    _entity(
        "jobs",
        _required("kind", String),
        _required("dataset_id", String, index=True),
        _required("dataset_name", String),
        _required("request", JSON),
        _required("status", String, index=True),
        _required("progress", Double),
        _required("attempt", BigInteger),
        _required("interruptions", BigInteger),
        _required("lease_until", Double),
        Column("started_at", Double),
        Column("finished_at", Double),
        Column("model_id", String),
        Column("result", JSON),
        Column("error", String),
        Column("error_status", BigInteger),
    )
    _entity(
        "files",
        _required("dataset_id", String, index=True),
        Column("expires_at", Double, index=True),
    )
    _entity(
        "keys",
        _required("name", String),
        _required("digest", String, unique=True),
        _required("scope", String),
        Column("datasets", JSON),
        Column("revoked_at", Double),
    )
    _entity(
        "audit",
        _required("key", String),
        _required("action", String),
        Column("dataset", String),
        _required("detail", JSON),
    )
    _entity(
        "receipts",
        Column("dataset_id", String),
        _required("fingerprint", String),
        _required("reply", JSON),
    )
    _entity("webhooks", _required("url", String), _required("secret", String))
    _entity(
        "deliveries",
        _required("webhook_id", String, ForeignKey("webhooks.id", ondelete="CASCADE")),
        _required("job_id", String),
        _required("attempts", BigInteger),
        _required("due_at", Double),
    )
