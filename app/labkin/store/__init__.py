"""Everything that outlives a process: SQL rows, matrix files and the job queue."""

from labkin.settings import Settings
from labkin.store.database import Database
from labkin.store.files import Files
from labkin.store.queue import Queue
from labkin.store.scratch import Scratch


class Store:
    """Opens the parts that `settings` names, and migrates the database to this version."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings)
        self.database.migrate()
        self.scratch = Scratch(settings.data_dir / "scratch")
        self.files = Files(settings, self.database, self.scratch)
        self.queue = Queue(settings)

    def close(self) -> None:
        self.queue.close()
        self.scratch.close()
        self.database.close()
