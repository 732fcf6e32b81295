"""Temporary files that do not outlive their process, even one that is killed."""

import errno
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labkin.errors import StorageFull
from labkin.store.schema import new_id

FULL = "The server's disk is full; nothing was stored."


class Scratch:
    """A folder of this process's own, locked for as long as the process lives."""

    def __init__(self, root: Path) -> None:
        self.folder = root / new_id()
        self.folder.mkdir(parents=True)
        self._lock = os.open(self.folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    @contextmanager
    def path(self) -> Iterator[Path]:
        """A fresh path, whose file is removed at the end."""
        path = self.folder / new_id()
        try:
            with reporting_full_disk():
                yield path
        finally:
            path.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove the folders of processes that have died."""
        for folder in self.folder.parent.iterdir():
            with suppress(BlockingIOError, FileNotFoundError), opened(folder) as descriptor:
                if time.time() - folder.stat().st_mtime > 2:  # its owner has had time to lock it
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """A descriptor of a file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def reporting_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageFull(FULL) from error
        raise
