"""The client's calls on jobs."""

import time
from collections.abc import Callable, Iterator
from typing import cast

from labkin.client.options import JobStatus
from labkin.client.replies import Job
from labkin.client.session import Session, route

Watcher = Callable[[Job], object]

_LONG_POLL, _WATCHED_POLL = 20, 0.2  # seconds


class JobCalls(Session):
    def jobs(self, dataset: str | None = None, status: JobStatus | None = None) -> Iterator[Job]:
        """Newest first, without their results."""
        return self.pages("/jobs", dataset=dataset, status=status)

    def job(self, id: str) -> Job:
        return cast(Job, self._call("GET", route("jobs", id)))

    def wait(
        self, id: str, *, timeout: float = float("inf"), progress: Watcher | None = None
    ) -> Job:
        """The job once it has succeeded or, after `timeout` seconds, as it stands.

        A job that fails or is cancelled raises its cause. `progress` sees the job as it goes.
        """
        deadline = time.monotonic() + timeout
        poll = min(_WATCHED_POLL if progress else _LONG_POLL, self._timeout / 2)
        while True:
            wait = max(0, min(poll, deadline - time.monotonic()))
            job: Job = self._call("GET", route("jobs", id), params={"wait": wait})
            if progress:
                progress(job)
            if job["status"] == "succeeded" or time.monotonic() >= deadline:
                return job

    def cancel(self, id: str) -> Job:
        return cast(Job, self._post(route("jobs", id, "cancel")))
