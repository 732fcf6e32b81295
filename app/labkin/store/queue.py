"""The job queue. A message is only a job's id: the job's SQL row is the truth."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from labkin.errors import Unavailable
from labkin.settings import Settings


class Queue:
    def __init__(self, settings: Settings) -> None:
        from huey import RedisHuey, SqliteHuey  # child processes never need it
        from huey.serializer import JSONSerializer

        shared = {"name": "labkin", "results": False, "serializer": JSONSerializer()}
        self._outage: type[Exception] = sqlite3.OperationalError
        if settings.redis_url:
            import redis  # an extra

            pool = redis.ConnectionPool.from_url(
                settings.redis_url.get_secret_value(), socket_connect_timeout=1, socket_timeout=2
            )
            self._huey = RedisHuey(connection_pool=pool, **shared)
            self._outage = redis.RedisError
        else:
            file = str(settings.data_dir / "queue.db")
            self._huey = SqliteHuey(filename=file, fsync=True, **shared)
        self._handle: Callable[[str], None]

        def run_job(job_id: str) -> None:
            self._handle(job_id)

        self._task = self._huey.task()(run_job)

    def send(self, job_id: str) -> None:
        with self._reporting_outage():
            self._task(job_id)

    def length(self) -> int:
        with self._reporting_outage():
            return int(self._huey.pending_count())

    def waiting(self) -> set[str]:
        """The ids of the jobs that have a message in the queue."""
        with self._reporting_outage():
            return {task.args[0] for task in self._huey.pending()}

    def consumer(self, handle: Callable[[str], None], threads: int) -> Any:
        """A huey consumer that calls `handle` with each job's id."""
        self._handle = handle
        # Threads, since huey's processes may have no children; and no long back-off when idle.
        return self._huey.create_consumer(
            workers=threads, periodic=False, initial_delay=0.02, max_delay=0.05
        )

    def close(self) -> None:
        self._huey.storage.close()

    @contextmanager
    def _reporting_outage(self) -> Iterator[None]:
        try:
            yield
        except self._outage as error:
            raise Unavailable("The job queue cannot be reached. Try again shortly.") from error
