"""Backing up a service while it runs, and restoring one."""

from functools import partial
from pathlib import Path

from labkin.errors import NotFound
from labkin.service.loops import Loops
from labkin.settings import Settings
from labkin.store import Store, backups


def back_up(settings: Settings, folder: Path) -> backups.Contents:
    if not settings.database_url and not settings.database_file.exists():
        raise NotFound(f"There is no labkin data in {settings.data_dir}. Set --data-dir.")
    with Store(settings) as store, Loops() as loops:
        backups.hold_files(store)
        loops.every(settings.lease_seconds / 2, partial(backups.hold_files, store))
        return backups.back_up(store, folder)


def restore(settings: Settings, folder: Path) -> backups.Contents:
    with Store(settings) as store:
        return backups.restore(folder, store)
