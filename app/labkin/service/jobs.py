"""Queueing, watching and cancelling jobs."""

from contextlib import suppress

from labkin.errors import Busy, Conflict, NotFound, Unavailable
from labkin.service.call import Call, page, timestamp
from labkin.service.memory import memory_needed
from labkin.store import datasets, jobs
from labkin.store.schema import Dataset, Document, Job, JobKind, JobStatus


def submit(call: Call, kind: JobKind, dataset: Dataset, request: Document) -> Document:
    """Queue a job whose `request` has been checked."""
    store, settings = call.server.store, call.server.settings
    call.server.memory.check(memory_needed(dataset), "A job on this dataset")
    store.queue.length()  # refuse now, while nothing is stored, if the queue is down
    with store.database.write() as session:
        if (queued := jobs.counts(session)["queued"]) >= settings.max_queued_jobs:
            raise Busy(settings.past("max_queued_jobs", f"{queued:,} jobs are waiting"))
        datasets.get(session, dataset.id)
        job = Job(kind=kind, dataset_id=dataset.id, dataset_name=dataset.name, request=request)
        session.add(job)
        session.flush()
        call.record(session, f"job.{kind}", dataset, job=job.id)
        reply = call.keep(session, dataset, describe(job))
    with suppress(Unavailable):  # the job is accepted, and a worker's sweep will send it again
        store.queue.send(job.id)
    return reply


def get(call: Call, id: str) -> Job:
    with call.server.store.database.read() as session:
        job = session.get(Job, id)
    call.require_access(job.dataset_name if job else None)
    if job is None:
        raise NotFound(f"There is no job {id!r}.")
    if job.model_id:
        call.server.catalog.refresh()  # whoever hears of a model may use it at once
    return job


def listing(
    call: Call, dataset: str | None, status: JobStatus | None, limit: int, cursor: str | None
) -> Document:
    names = call.key.datasets if dataset is None else [call.dataset(dataset).name]
    with call.server.store.database.read() as session:
        found = jobs.newest_jobs(session, names, status, limit + 1, cursor)
    call.server.catalog.refresh()
    return page([describe(job) | {"result": None} for job in found], limit)


def cancel(call: Call, id: str) -> Document:
    get(call, id)
    with call.server.store.database.write() as session:
        job = session.get_one(Job, id)
        if job.status in ("succeeded", "failed"):
            raise Conflict(f"The job has already {job.status}.")
        if job.status != "cancelled":
            jobs.cancel(session, job)
            call.record(session, "job.cancel", session.get(Dataset, job.dataset_id), job=id)
        return describe(job)


def describe(job: Job) -> Document:
    return {
        "id": job.id,
        "kind": job.kind,
        "dataset": job.dataset_name,
        "status": job.status,
        "progress": job.progress,
        "attempts": job.attempt,
        "model": job.model_id,
        "result": job.result,
        "error": job.error,
        "warnings": (job.result or {}).get("warnings", []),
        "created_at": timestamp(job.created_at),
        "started_at": timestamp(job.started_at),
        "finished_at": timestamp(job.finished_at),
    }
