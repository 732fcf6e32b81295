"""One attempt at a job: claim it, keep its lease, run it in a child, and commit its outcome."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlalchemy.orm import Session

from labkin.errors import LabkinError, TooLarge, Unavailable
from labkin.service.child import Died, run_in_child
from labkin.service.logs import logger
from labkin.service.loops import Loops
from labkin.service.memory import Memory, memory_needed
from labkin.store import Store, datasets, jobs
from labkin.store.schema import Document, Job, Model, new_id
from labkin_workers.orders import Order


class _Stopped(Exception):
    """The job was cancelled or given to another worker, or this worker is stopping."""


def run_job(store: Store, memory: Memory, stopping: threading.Event, id: str) -> None:
    with suppress(Unavailable):  # the job's lease or message lapses, and a sweep brings it back
        with store.database.write() as session:
            job = jobs.claim(session, id, store.settings.lease_seconds)
        if job:
            Attempt(store, job, stopping).run(memory)
            fields = {"job": id, "kind": job.kind, "attempt": job.attempt}
            with store.database.read() as session:
                status = session.get_one(Job, id).status
            logger.info("An attempt ended.", extra={"fields": fields | {"status": status}})


class Attempt:
    def __init__(self, store: Store, job: Job, stopping: threading.Event) -> None:
        self._store = store
        self._job = job
        self._stopping = stopping
        self._superseded = False
        self._progress = 0.0

    def run(self, memory: Memory) -> None:
        heartbeat = Loops()
        heartbeat.every(min(0.3, self._store.settings.lease_seconds / 4), self._renew)
        try:
            self._work(memory)
        except _Stopped:
            self._settle(lambda _, job: jobs.requeue(job))
        except Died as death:
            self._settle(partial(jobs.interrupt, cause=death.detail))
        except Unavailable:  # an outage is no fault of the job's, so it spends no attempt
            self._stopping.wait(1)
            self._settle(lambda _, job: jobs.requeue(job))
        except LabkinError as error:
            self._settle(partial(jobs.fail, cause=error.detail, status=error.status))
        except Exception as error:
            logger.exception("A job failed unexpectedly.", extra={"fields": {"job": self._job.id}})
            self._settle(partial(jobs.fail, cause=f"labkin failed: {error!r}", status=500))
        finally:
            heartbeat.stop()

    def _work(self, memory: Memory) -> None:
        store, job = self._store, self._job
        with store.database.read() as session:
            dataset = datasets.get(session, job.dataset_id)
            given = job.request.get("model")
            model = datasets.get_model(session, given) if given else None
        paths = {id: store.files.path(id) for id in dataset.files}
        pipeline = store.files.path(model.pipeline_file) if model else None
        with memory.reserve(memory_needed(dataset), None), store.scratch.path() as output:
            order = Order(job.kind, job.request, dataset, paths, pipeline, output)
            deadline = time.monotonic() + store.settings.max_job_seconds  # not while it waits
            result = run_in_child(order.carry_out, store.settings, partial(self._watch, deadline))
            if job.kind == "select":
                self._commit_model(result, output)
            else:
                self._settle(partial(_succeed, result=result))

    def _commit_model(self, document: Document, pipeline: Path) -> None:
        job = self._job
        with self._store.files.pending(job.dataset_id, [partial(shutil.move, pipeline)]) as files:
            model = Model(
                id=new_id(),
                dataset_id=job.dataset_id,
                job_id=job.id,
                pipeline_file=files[0],
                metric=job.request.get("metric"),
                document=document,
            )
            summary = ("method", "n_features", "n_clusters", "evaluation", "warnings")

            def commit(session: Session, job: Job) -> None:
                datasets.add_model(session, model)
                job.model_id = model.id
                _succeed(session, job, {name: document[name] for name in summary})

            if not self._settle(commit, announce=True):
                raise _Stopped

    def _settle(self, change: Callable[[Session, Job], None], *, announce: bool = False) -> bool:
        """Change the job's row, but only if this attempt is still the current one."""
        with self._store.database.write(announce=announce) as session:
            if job := jobs.current(session, self._job):
                change(session, job)
        return job is not None

    def _renew(self) -> None:
        def renew(_: Session, job: Job) -> None:
            job.lease_until = time.time() + self._store.settings.lease_seconds
            job.progress = round(self._progress, 3)

        self._superseded = not self._settle(renew)

    def _watch(self, deadline: float, progress: float) -> None:
        self._progress = float(progress)
        if self._superseded or self._stopping.is_set():
            raise _Stopped
        if time.monotonic() > deadline:
            raise TooLarge(
                self._store.settings.past("max_job_seconds", "The job ran out of seconds")
            )


def _succeed(session: Session, job: Job, result: Document) -> None:
    job.result = result
    jobs.end(session, job, "succeeded")
