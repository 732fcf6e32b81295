"""Admission of work by the memory that it will need."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ByteSize

from labkin.errors import Busy, TooLarge
from labkin.settings import Settings
from labkin.store.schema import Dataset

_BYTES_PER_CELL = 16  # the values in float64, and one working copy


def memory_needed(dataset: Dataset, n_samples: int | None = None) -> int:
    """For work on this dataset, or on so many of its samples."""
    n_samples = dataset.n_samples if n_samples is None else n_samples
    return n_samples * dataset.n_features * _BYTES_PER_CELL


class Memory:
    """The memory budget of one process's work in flight."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._free = int(settings.memory_budget)
        self._released = threading.Condition()

    @property
    def reserved(self) -> int:
        return self._settings.memory_budget - self._free

    def check(self, size: int, what: str) -> None:
        if size > self._settings.memory_budget:
            need = f"{what} needs about {ByteSize(size).human_readable()} of memory"
            raise TooLarge(self._settings.past("memory_budget", need))

    @contextmanager
    def reserve(self, size: int, patience: float | None = 1) -> Iterator[None]:
        """Wait up to `patience` seconds for `size` bytes; work past the budget runs alone."""
        size = min(size, self._settings.memory_budget)
        with self._released:
            if not self._released.wait_for(lambda: self._free >= size, patience):
                busy = "Other work holds the memory that this needs (try again shortly)"
                raise Busy(self._settings.past("memory_budget", busy))
            self._free -= size
        try:
            yield
        finally:
            with self._released:
                self._free += size
                self._released.notify_all()
