"""The life of a stored file: pending, adopted by a commit, released, swept."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from labkin import arrayfile
from labkin.errors import Damaged, LabkinError, StorageFull, Unavailable
from labkin.settings import Settings
from labkin.store.database import Database
from labkin.store.schema import File, Job, State, new_id
from labkin.store.scratch import FULL, Scratch, opened, reporting_full_disk

Writer = Callable[[Path], Any]

_GRACE_SECONDS = 3  # for a server that has not yet learnt of the release
_HEADROOM = 16 << 20  # left for the database, so that a deletion can still make room


class Files:
    """Files by id in a folder; with a bucket, the folder is only this machine's cache."""

    def __init__(self, settings: Settings, database: Database, scratch: Scratch) -> None:
        self._database = database
        self._scratch = scratch
        self._pending_seconds = settings.pending_seconds
        self._checked: set[str] = set()
        self._bucket = None
        if settings.storage_url:
            from labkin.store.bucket import Bucket  # obstore is an extra

            self._bucket = Bucket(settings.storage_url.get_secret_value())
        self._folder = settings.data_dir / ("cache" if self._bucket else "files")
        self._folder.mkdir(exist_ok=True)
        sync(settings.data_dir)

    @contextmanager
    def pending(self, dataset_id: str, writers: Sequence[Writer]) -> Iterator[list[str]]:
        """Write durable files and give their ids; they expire unless a commit adopts them."""
        ids, expiry = [new_id() for _ in writers], time.time() + self._pending_seconds
        if ids:
            with self._database.write() as session:
                session.add_all(File(id=id, dataset_id=dataset_id, expires_at=expiry) for id in ids)
        try:
            self.put(dict(zip(ids, writers, strict=True)))
            yield ids
        except BaseException:
            with suppress(LabkinError):  # failing this, they expire by themselves
                # A commit that raised may yet go through; the writers' lock waits for it.
                with self._database.write() as session:
                    adopted = File.id.in_(ids), File.expires_at.is_distinct_from(expiry)
                    unused = set(ids).difference(session.scalars(select(File.id).where(*adopted)))
                self._remove(list(unused))
            raise

    def put(self, writers: dict[str, Writer]) -> None:
        with reporting_full_disk():
            for id, write in writers.items():
                with self._scratch.path() as draft:
                    write(draft)
                    sync(draft)
                    if shutil.disk_usage(draft).free < _HEADROOM:
                        raise StorageFull(FULL)
                    if self._bucket:
                        self._bucket.upload(id, draft)
                    draft.replace(self._folder / id)
            sync(self._folder)

    def path(self, id: str) -> Path:
        """Where the file can be read on this machine."""
        path = self._folder / id
        if self._bucket and not self._is_cached(path):
            with suppress(FileNotFoundError), self._scratch.path() as draft:
                self._bucket.download(id, draft)
                draft.replace(path)
        if not path.exists():
            raise Damaged(f"The stored file {id} is missing; restore it from a backup.")
        return path

    def sweep(self) -> bool:
        """Remove the expired files that no job or backup may be reading; were there any?"""
        now = time.time()
        reader = select(Job.id).where(
            Job.dataset_id == File.dataset_id,
            Job.status == "running",
            Job.started_at < File.expires_at,
        )
        backup_ends = select(State.keep_files_until).scalar_subquery()
        expired = select(File.id).where(File.expires_at < now, ~reader.exists(), backup_ends < now)
        with self._database.read() as session:
            if not session.scalar(expired.limit(1)):
                return False
        with self._database.write() as session:  # so that no commit is adopting one meanwhile
            ids = list(session.scalars(expired.limit(5_000)))
        self._remove(ids)
        return True

    def sweep_cache(self) -> None:
        """Drop this machine's copies of files that have left the bucket."""
        if self._bucket:
            cached = {path.name for path in self._folder.iterdir()}
            with self._database.read() as session:
                stored = set(session.scalars(select(File.id)))
            self._checked &= stored
            for id in cached - stored:
                (self._folder / id).unlink(missing_ok=True)

    def _is_cached(self, path: Path) -> bool:
        """A damaged copy counts as none, since the bucket has the original."""
        if path.name not in self._checked:
            try:
                arrayfile.load(path)
            except (Damaged, FileNotFoundError):
                return False
            self._checked.add(path.name)
        return path.exists()

    def _remove(self, ids: list[str]) -> None:
        if not ids:
            return
        for id in ids:
            (self._folder / id).unlink(missing_ok=True)
        if self._bucket:
            self._bucket.delete(ids)
        with self._database.write() as session:
            session.execute(delete(File).where(File.id.in_(ids)))


def adopt(session: Session, ids: Collection[str]) -> None:
    """Keep pending files for good, as part of the commit that refers to them."""
    unexpired = update(File).where(File.id.in_(ids), File.expires_at > time.time())
    if ids and session.connection().execute(unexpired.values(expires_at=None)).rowcount < len(ids):
        raise Unavailable("The write outlasted LABKIN_PENDING_SECONDS; nothing was stored.")


def release(session: Session, ids: Collection[str]) -> None:
    if ids:
        expiry = time.time() + _GRACE_SECONDS
        session.connection().execute(update(File).where(File.id.in_(ids)).values(expires_at=expiry))


def sync(path: Path) -> None:
    with opened(path) as descriptor:
        os.fsync(descriptor)
