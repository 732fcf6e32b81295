"""The SQL tables. Times are seconds since the epoch."""

import secrets
import time
from typing import Any, ClassVar, Literal, TypedDict

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from labkin.search.options import Metric

Document = dict[str, Any]
JobKind = Literal["select", "check"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
KeyScope = Literal["read", "write", "admin"]


class Segment(TypedDict):
    """Samples written together, as the ids of two immutable files."""

    values: str
    samples: str
    n_rows: int
    dropped: list[int]  # the sequence numbers of samples since deleted or replaced
    rewrite: bool  # it holds a deleted sample or lacks a feature, so compaction must not wait


def new_id() -> str:
    """Unique, and later ones sort later, so that an id serves as a paging cursor."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


class Row(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger,
        float: Double,
        Document: JSON(none_as_null=True),
        dict[str, str]: JSON,
        list[str]: JSON(none_as_null=True),
        list[Segment]: JSON,
        JobKind: String,
        JobStatus: String,
        KeyScope: String,
        Metric: String,
    }


class Entity(Row):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[float] = mapped_column(default=time.time)


class State(Row):
    """One row, which every writer locks first."""

    __tablename__ = "state"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    changes: Mapped[int]  # rises with every write that servers must learn of
    keep_files_until: Mapped[float]  # a backup's lease


class Dataset(Entity):
    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(unique=True)
    version: Mapped[int]
    revision: Mapped[int]  # `State.changes` at the row's last change, compaction included
    updated_at: Mapped[float]
    metric: Mapped[Metric]
    n_features: Mapped[int]
    next_sequence: Mapped[int]
    features_file: Mapped[str]
    segments: Mapped[list[Segment]]
    models: Mapped[list[str]]  # oldest first
    aliases: Mapped[dict[str, str]]
    reading: Mapped[Document]

    @property
    def n_samples(self) -> int:
        return sum(segment["n_rows"] - len(segment["dropped"]) for segment in self.segments)

    @property
    def files(self) -> set[str]:
        pairs = ((segment["values"], segment["samples"]) for segment in self.segments)
        return {self.features_file}.union(*pairs)


class Model(Entity):
    __tablename__ = "models"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    job_id: Mapped[str] = mapped_column(unique=True)
    pipeline_file: Mapped[str]
    metric: Mapped[Metric | None]
    document: Mapped[Document]


class Job(Entity):
    __tablename__ = "jobs"

    kind: Mapped[JobKind]
    dataset_id: Mapped[str] = mapped_column(index=True)
    dataset_name: Mapped[str]
    request: Mapped[Document]
    status: Mapped[JobStatus] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    attempt: Mapped[int] = mapped_column(default=0)
    interruptions: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[float] = mapped_column(default=0.0)
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    model_id: Mapped[str | None]
    result: Mapped[Document | None]
    error: Mapped[str | None]
    error_status: Mapped[int | None]


class File(Entity):
    """A stored file. It has an expiry while it is pending, and again once it is released."""

    __tablename__ = "files"

    dataset_id: Mapped[str] = mapped_column(index=True)
    expires_at: Mapped[float | None] = mapped_column(index=True)


class Key(Entity):
    __tablename__ = "keys"

    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[KeyScope]
    datasets: Mapped[list[str] | None]
    revoked_at: Mapped[float | None]


class AuditEntry(Entity):
    __tablename__ = "audit"

    key: Mapped[str]
    action: Mapped[str]
    dataset: Mapped[str | None]
    detail: Mapped[Document]


class Receipt(Entity):
    """The reply to a write, under its idempotency key."""

    __tablename__ = "receipts"

    dataset_id: Mapped[str | None]
    fingerprint: Mapped[str]
    reply: Mapped[Document]


class Webhook(Entity):
    __tablename__ = "webhooks"

    url: Mapped[str]
    secret: Mapped[str]


class Delivery(Entity):
    """A webhook call that is still owed."""

    __tablename__ = "deliveries"

    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    job_id: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[float] = mapped_column(default=time.time)
