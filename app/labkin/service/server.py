"""What one API process holds, and its chores."""

import threading

from labkin.search import engine
from labkin.service.catalog import Catalog
from labkin.service.indexes import Indexes
from labkin.service.loops import Loops
from labkin.service.memory import Memory
from labkin.service.traffic import Traffic
from labkin.settings import Settings
from labkin.store import Store


class Server:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.catalog = Catalog(self.store)
        self.indexes = Indexes(self.store, self.catalog)
        self.memory = Memory(settings)
        self.traffic = Traffic(settings)
        self.warm = threading.Event()
        self.stopping = False  # set once a graceful stop has begun
        self._loops = Loops()

    def start(self) -> None:
        self._loops.every(0.25, self.catalog.refresh)
        self._loops.every(0.02, self._build)
        self._loops.every(0.1, self.traffic.flush)
        self._loops.every(1, self._tidy)

    def close(self) -> None:
        self._loops.stop()
        self.traffic.flush()
        self.store.close()

    def _build(self) -> None:
        if not self.warm.is_set():
            engine.warm()
            self.warm.set()
        self.indexes.build()

    def _tidy(self) -> None:
        self.indexes.tidy()
        self.store.scratch.sweep()
        self.store.files.sweep_cache()
