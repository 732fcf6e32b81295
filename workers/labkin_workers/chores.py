"""What workers do between jobs. Any number may do the same chore at once."""

import time

from labkin.errors import Damaged, StorageFull
from labkin.lims.webhooks import Sender
from labkin.service.catalog import Catalog
from labkin.service.logs import logger
from labkin.service.loops import Loops
from labkin.store import Store, access, compaction, jobs
from labkin.store.schema import Dataset

_REST_SECONDS = 60


class Chores:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalog = Catalog(store)
        self._stranded: set[str] = set()
        self._resting: dict[str, float] = {}  # until when, for datasets that failed to compact
        self._log_is_erased = False

    def schedule(self, loops: Loops) -> None:
        loops.every(0.5, self.recover_jobs)
        loops.every(0.25, self.compact)
        loops.every(0.25, Sender(self._store.database).send_due)
        loops.every(1, self.sweep_files)
        loops.every(3600, self.forget_receipts)

    def recover_jobs(self) -> None:
        """Requeue the jobs whose worker died, and send again those whose message was lost."""
        database, queue = self._store.database, self._store.queue
        with database.read() as session:
            expired, queued = jobs.expired(session), jobs.queued_ids(session)
        if expired:
            with database.write() as session:
                for job in jobs.expired(session):
                    jobs.interrupt(session, job, "Its worker stopped answering.")
        stranded = set(queued) - queue.waiting() if queued else set()
        for id in sorted(stranded & self._stranded):  # seen so twice running
            queue.send(id)
        self._stranded = stranded

    def compact(self) -> None:
        self._catalog.refresh()
        for name in self._catalog.datasets:
            dataset = self._catalog.datasets.get(name)
            if dataset and self._is_due(dataset):
                try:
                    compaction.compact(self._store, dataset)
                except (Damaged, StorageFull, MemoryError):  # retrying at once would help no one
                    logger.exception("Dataset %s cannot be compacted.", dataset.id)
                    self._resting[dataset.id] = time.monotonic() + _REST_SECONDS
                self._catalog.refresh()  # meanwhile the others' files may have been swept

    def sweep_files(self) -> None:
        if self._store.files.sweep():
            self._log_is_erased = False
        self._log_is_erased = self._log_is_erased or self._store.database.erase_log()
        self._store.files.sweep_cache()
        self._store.scratch.sweep()

    def forget_receipts(self) -> None:
        with self._store.database.write() as session:
            access.forget_old_receipts(session)

    def _is_due(self, dataset: Dataset) -> bool:
        rested = self._resting.get(dataset.id, 0) < time.monotonic()
        return rested and bool(compaction.due(dataset))
