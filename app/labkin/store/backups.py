"""A backup is a folder: the stored files, and the SQL rows as a checksummed SQLite image."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from labkin import arrayfile
from labkin.errors import Conflict, Damaged, InvalidInput
from labkin.settings import Settings
from labkin.store import Store
from labkin.store.database import Database
from labkin.store.files import sync
from labkin.store.schema import Dataset, File, Key, Model, Row, State
from labkin.store.scratch import reporting_full_disk

_CATALOG = "catalog"  # written last, so that a folder without it is no backup


class Contents(NamedTuple):
    n_datasets: int
    n_models: int
    n_bytes: int


def hold_files(store: Store) -> None:
    """Keep released files for a while longer; a backup renews this for as long as it runs."""
    with store.database.write() as session:
        state = session.get_one(State, 1)
        until = time.time() + 3 * store.settings.lease_seconds
        state.keep_files_until = max(state.keep_files_until, until)


def back_up(store: Store, folder: Path) -> Contents:
    """Copy the store as it is at one moment into the new `folder`, checking every file."""
    with _new_folder(folder), _draft(folder) as settings:
        with (
            closing(Database(settings)) as image,
            store.database.snapshot() as source,
            image.write() as target,
        ):
            _copy_rows(source, target)
            target.execute(delete(File).where(File.expires_at.is_not(None)))
            ids, counts = target.scalars(select(File.id)).all(), _counts(target)
        for id in ids:
            _copy_checked(store.files.path(id), folder / id)
            sync(folder / id)
        arrayfile.save(folder / _CATALOG, {"sqlite": np.fromfile(settings.database_file, np.uint8)})
        for path in folder / _CATALOG, folder, folder.parent:
            sync(path)
    return Contents(*counts, _size(folder))


def restore(folder: Path, store: Store) -> Contents:
    """Fill an unused store from a backup, which an older labkin may have made."""
    if not (folder / _CATALOG).is_file():
        raise InvalidInput(f"{folder} is not a finished backup: it has no file {_CATALOG!r}.")
    with store.database.read() as session:
        _require_unused(session)
    with reporting_full_disk(), _draft(store.scratch.folder) as settings:
        _checked(folder / _CATALOG)["sqlite"].tofile(settings.database_file)
        with closing(Database(settings)) as image, image.read() as source:
            ids = source.scalars(select(File.id)).all()
            for id in ids:  # first, so that a damaged backup stores nothing
                _checked(folder / id)
            store.files.put({id: partial(shutil.copyfile, folder / id) for id in ids})
            with store.database.write() as target:
                _require_unused(target)
                _copy_rows(source, target)
            return Contents(*_counts(source), _size(folder))


def _copy_rows(source: Session, target: Session) -> None:
    target.execute(delete(State))
    for table in Row.metadata.sorted_tables:
        for rows in source.execute(select(table)).mappings().partitions(500):
            target.execute(insert(table), [dict(row) for row in rows])


def _copy_checked(source: Path, target: Path) -> None:
    arrayfile.load(shutil.copyfile(source, target))


def _checked(path: Path) -> arrayfile.Arrays:
    try:
        return arrayfile.load(path)[0]
    except (Damaged, FileNotFoundError):
        raise Damaged(
            f"The backup's file {path} is missing, damaged, or from a newer labkin. "
            "Nothing was restored."
        ) from None


def _require_unused(session: Session) -> None:
    if session.scalar(select(Key.id).limit(1)):  # every server makes a key when it first starts
        raise Conflict(
            "This data folder or database has been used. Restore into a new one, "
            "before any server starts on it."
        )


def _counts(session: Session) -> tuple[int, int]:
    datasets, models = (
        session.execute(select(func.count(kind.id))).scalar_one() for kind in (Dataset, Model)
    )
    return datasets, models


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


@contextmanager
def _draft(parent: Path) -> Iterator[Settings]:
    """The settings of a temporary SQLite database."""
    with TemporaryDirectory(dir=parent) as folder:
        yield Settings(data_dir=Path(folder), database_url=None)


@contextmanager
def _new_folder(folder: Path) -> Iterator[None]:
    """Make `folder`, and remove it again if the backup fails."""
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise InvalidInput(f"A backup needs a new folder: {error}.") from None
    try:
        with reporting_full_disk():
            yield
    except BaseException:
        shutil.rmtree(folder)
        raise
