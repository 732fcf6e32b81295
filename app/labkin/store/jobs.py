"""SQL for jobs: every step from queued to ended, inside the caller's transaction."""

import time
from collections.abc import Collection

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labkin.store.database import newest
from labkin.store.schema import Delivery, Job, JobStatus, Webhook

MAX_ATTEMPTS = 3
ACTIVE = ("queued", "running")


def counts(session: Session) -> dict[str, int]:
    """How many jobs are queued and how many run."""
    query = select(Job.status, func.count()).where(Job.status.in_(ACTIVE)).group_by(Job.status)
    return dict.fromkeys(ACTIVE, 0) | {row[0]: row[1] for row in session.execute(query)}


def newest_jobs(
    session: Session,
    dataset_names: Collection[str] | None,
    status: JobStatus | None,
    limit: int,
    before: str | None,
) -> list[Job]:
    only = [] if dataset_names is None else [Job.dataset_name.in_(dataset_names)]
    return newest(session, Job, limit, before, *only, *([Job.status == status] if status else []))


def claim(session: Session, id: str, lease_seconds: float) -> Job | None:
    """Start the next attempt, unless the job is not waiting for one."""
    job = session.get(Job, id)
    if job is None or job.status != "queued":
        return None
    job.status, job.attempt, job.progress = "running", job.attempt + 1, 0.0
    job.started_at = time.time()
    job.lease_until = job.started_at + lease_seconds
    return job


def current(session: Session, claimed: Job) -> Job | None:
    """The job's row, if the claimed attempt is still the one that counts."""
    job = session.get_one(Job, claimed.id)
    return job if job.status == "running" and job.attempt == claimed.attempt else None


def end(session: Session, job: Job, status: JobStatus) -> None:
    job.status, job.finished_at = status, time.time()
    if status == "succeeded":
        job.progress = 1.0
    webhooks = session.scalars(select(Webhook.id)).all()
    session.add_all(Delivery(webhook_id=webhook, job_id=job.id) for webhook in webhooks)


def fail(session: Session, job: Job, cause: str, status: int) -> None:
    job.error, job.error_status = cause, status
    end(session, job, "failed")


def cancel(session: Session, job: Job, cause: str | None = None) -> None:
    if job.status in ACTIVE:
        job.error = cause
        end(session, job, "cancelled")


def requeue(job: Job) -> None:
    job.status, job.progress = "queued", 0.0


def interrupt(session: Session, job: Job, cause: str) -> None:
    """An attempt died: queue another, or fail with `cause` after the last."""
    job.interruptions += 1
    if job.interruptions < MAX_ATTEMPTS:
        requeue(job)
    else:
        fail(session, job, f"The job was interrupted {MAX_ATTEMPTS} times. {cause}", 500)


def expired(session: Session) -> list[Job]:
    lapsed = Job.lease_until < time.time()
    return list(session.scalars(select(Job).where(Job.status == "running", lapsed)))


def queued_ids(session: Session) -> list[str]:
    return list(session.scalars(select(Job.id).where(Job.status == "queued").order_by(Job.id)))
