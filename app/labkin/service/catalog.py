"""This process's copy of the datasets and keys, so that a query needs no SQL."""

import threading
import time

from labkin.errors import Unavailable
from labkin.store import Store, access, datasets
from labkin.store.database import changes
from labkin.store.schema import Dataset, Key


class Catalog:
    """Each mapping is replaced whole and never changed, so readers need no lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._refreshed_at = 0.0
        self.changes = -1
        self.datasets: dict[str, Dataset] = {}  # by name
        self.dataset_of_model: dict[str, Dataset] = {}
        self.keys: dict[str, Key] = {}  # those not revoked, by digest
        self.refresh()

    def refresh(self) -> None:
        started = time.monotonic()
        with self._store.database.read() as session:
            if changes(session) != self.changes:
                with self._lock:  # taken late, so that no one queues behind a dead connection
                    counter = changes(session)
                    present = datasets.ids(session)
                    by_id = {old.id: old for old in self.datasets.values() if old.id in present}
                    changed = datasets.changed_since(session, self.changes)
                    by_id |= {new.id: new for new in changed}
                    keys = access.all_keys(session)
                    self.datasets = {dataset.name: dataset for dataset in by_id.values()}
                    self.dataset_of_model = {
                        model: dataset for dataset in by_id.values() for model in dataset.models
                    }
                    self.keys = {key.digest: key for key in keys if key.revoked_at is None}
                    self.changes = counter
        self._refreshed_at = max(self._refreshed_at, started)

    @property
    def age(self) -> float:
        """Seconds since the database last answered."""
        return time.monotonic() - self._refreshed_at

    def require_fresh(self) -> None:
        """Stop answering once a revocation or a deletion could have been missed for too long."""
        if (age := self.age) > self._store.settings.stale_seconds:
            raise Unavailable(f"The database has been out of reach for {age:.0f} seconds.")
