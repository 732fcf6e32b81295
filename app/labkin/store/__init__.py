"""Everything that outlives a process: SQL rows, matrix files and the job queue."""

import fcntl
from typing import Self

from labkin.errors import Unavailable
from labkin.settings import Settings
from labkin.store.database import Database
from labkin.store.files import Files
from labkin.store.queue import Queue
from labkin.store.scratch import Scratch, opened


class Store:
    """Opens the parts that `settings` names, and migrates the database to this version."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with opened(settings.data_dir) as folder:
                fcntl.flock(folder, fcntl.LOCK_EX)  # first connections would race to turn on WAL
                self.database = Database(settings)
                self.queue = Queue(settings)
            self.scratch = Scratch(settings.data_dir / "scratch")
            self.files = Files(settings, self.database, self.scratch)
        except OSError as error:
            raise Unavailable(f"The data folder cannot be used: {error}.") from None
        except ModuleNotFoundError as error:
            raise Unavailable(
                f"These settings need {error.name}. Install labkin with its `all` extra."
            ) from None

    def close(self) -> None:
        self.queue.close()
        self.scratch.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
