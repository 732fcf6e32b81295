"""The life of a stored file: pending, adopted by a commit, released, swept."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from labkin.errors import Damaged, LabkinError, Unavailable
from labkin.settings import Settings
from labkin.store.database import Database
from labkin.store.schema import File, Job, State, new_id
from labkin.store.scratch import Scratch, opened, reporting_full_disk

Writer = Callable[[Path], Any]

_GRACE_SECONDS = 3  # for a server that has not yet learnt of the release


class Files:
    """Files by id in a folder; with a bucket, the folder is only this machine's cache."""

    def __init__(self, settings: Settings, database: Database, scratch: Scratch) -> None:
        self._database = database
        self._scratch = scratch
        self._pending_seconds = settings.pending_seconds
        self._bucket = None
        if settings.storage_url:
            from labkin.store.bucket import Bucket  # obstore is an extra

            self._bucket = Bucket(settings.storage_url.get_secret_value())
        self._folder = settings.data_dir / ("cache" if self._bucket else "files")
        self._folder.mkdir(exist_ok=True)

    @contextmanager
    def pending(self, dataset_id: str, writers: Sequence[Writer]) -> Iterator[list[str]]:
        """Write durable files and give their ids; they expire unless a commit adopts them."""
        ids = [new_id() for _ in writers]
        if ids:
            expiry = time.time() + self._pending_seconds
            with self._database.write() as session:
                session.add_all(File(id=id, dataset_id=dataset_id, expires_at=expiry) for id in ids)
        try:
            self.put(dict(zip(ids, writers, strict=True)))
            yield ids
        except BaseException:
            with suppress(LabkinError):  # failing this, they expire by themselves
                # Only the database knows whether a commit that raised went through.
                self._remove(File.id.in_(ids), File.expires_at.is_not(None))
            raise

    def put(self, writers: dict[str, Writer]) -> None:
        with reporting_full_disk():
            for id, write in writers.items():
                with self._scratch.path() as draft:
                    write(draft)
                    _sync(draft)
                    if self._bucket:
                        self._bucket.upload(id, draft)
                    draft.replace(self._folder / id)
            _sync(self._folder)

    def path(self, id: str) -> Path:
        """Where the file can be read on this machine."""
        path = self._folder / id
        if self._bucket and not path.exists():
            with suppress(FileNotFoundError), self._scratch.path() as draft:
                self._bucket.download(id, draft)
                _sync(draft)
                draft.replace(path)
        if not path.exists():
            raise Damaged(f"The stored file {id} is missing; restore it from a backup.")
        return path

    def sweep(self) -> bool:
        """Remove the expired files that no job or backup may be reading; were there any?"""
        now = time.time()
        return self._remove(
            File.expires_at < now,
            File.dataset_id.not_in(select(Job.dataset_id).where(Job.status == "running")),
            select(State.keep_files_until).scalar_subquery() < now,
        )

    def sweep_cache(self) -> None:
        """Drop this machine's copies of files that have left the bucket."""
        if self._bucket:
            cached = {path.name for path in self._folder.iterdir()}
            with self._database.read() as session:
                cached.difference_update(session.scalars(select(File.id)))
            for id in cached:
                (self._folder / id).unlink(missing_ok=True)

    def _remove(self, *conditions: ColumnElement[bool]) -> bool:
        with self._database.read() as session:
            ids = session.scalars(select(File.id).where(*conditions).limit(5_000)).all()
        for id in ids:
            (self._folder / id).unlink(missing_ok=True)
            if self._bucket:
                self._bucket.delete(id)
        if ids:
            with self._database.write() as session:
                session.execute(delete(File).where(File.id.in_(ids)))
        return bool(ids)


def adopt(session: Session, ids: Collection[str]) -> None:
    """Keep pending files for good, as part of the commit that refers to them."""
    unexpired = update(File).where(File.id.in_(ids), File.expires_at > time.time())
    if ids and session.connection().execute(unexpired.values(expires_at=None)).rowcount < len(ids):
        raise Unavailable("The write outlasted LABKIN_PENDING_SECONDS; nothing was stored.")


def release(session: Session, ids: Collection[str]) -> None:
    if ids:
        expiry = time.time() + _GRACE_SECONDS
        session.connection().execute(update(File).where(File.id.in_(ids)).values(expires_at=expiry))


def _sync(path: Path) -> None:
    with opened(path) as descriptor:
        os.fsync(descriptor)
