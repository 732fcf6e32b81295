"""/jobs"""

import asyncio
import time
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from labkin.api.problems import problem
from labkin.api.replies import OR_CSV, IdPaging, Page, Warned, as_json, as_page
from labkin.api.routing import Caller, new_router
from labkin.service import jobs
from labkin.service.call import Call
from labkin.service.queries import Input
from labkin.store.jobs import ACTIVE
from labkin.store.schema import Document, JobKind, JobStatus

router = new_router("jobs")


class Waiting(Input):
    wait: float | None = Field(
        None, ge=0, le=3600, description="Hold the reply this many seconds, or until the job ends."
    )


class JobListing(IdPaging):
    dataset: str | None = None
    status: JobStatus | None = None


class Job(Warned):
    id: str
    kind: JobKind
    dataset: str
    status: JobStatus
    progress: float
    attempts: int
    model: str | None
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None


SUBMITTED: dict[str, Any] = {
    "status_code": 202,
    "response_model": Job,
    "responses": {200: {"model": Job, "description": "The job succeeded within `wait`."}},
}


async def accepted(request: Request, job: Document, wait: float | None) -> Response:
    """The reply to a job's submission."""
    response = as_json(job, 202) if wait is None else await outcome(request, job["id"], wait)
    response.headers["Location"] = f"/jobs/{job['id']}"
    return response


async def outcome(request: Request, id: str, wait: float) -> Response:
    """The wait ends with its client too, or abandoned ones would use up `max_requests`."""
    call: Call = request.scope["call"]
    started = time.monotonic()
    while (job := await run_in_threadpool(jobs.get, call, id)).status in ACTIVE:
        waited = time.monotonic() - started
        if waited >= wait or call.server.stopping or await request.is_disconnected():
            return as_json(jobs.describe(job), 202)
        await asyncio.sleep(min(0.01 + waited / 50, 0.25))
    if job.status == "succeeded":
        return as_json(jobs.describe(job))
    cause = job.error or "The job was cancelled."
    return problem(job.error_status or 409, cause, job=jobs.describe(job))


@router.get("/jobs", response_model=Page[Job], responses=OR_CSV)
def list_jobs(call: Caller, url: Annotated[JobListing, Query()]) -> Response:
    """Jobs, newest first, without their results."""
    return as_page(jobs.listing(call, url.dataset, url.status, url.limit, url.cursor), url.format)


@router.get("/jobs/{id}", response_model=Job, responses={202: {"model": Job}})
async def show_job(
    call: Caller, request: Request, id: str, url: Annotated[Waiting, Query()]
) -> Response:
    if url.wait is None:
        return as_json(jobs.describe(await run_in_threadpool(jobs.get, call, id)))
    return await outcome(request, id, url.wait)


@router.post("/jobs/{id}/cancel", response_model=Job)
def cancel_job(call: Caller, id: str) -> Document:
    return jobs.cancel(call, id)
