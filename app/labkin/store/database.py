"""Connections, transactions and migrations, for SQLite and PostgreSQL alike."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import orjson
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, ColumnElement, create_engine, event, exc, make_url, select, text, update
from sqlalchemy.orm import Session

from labkin.errors import Damaged, InvalidInput, StorageFull, Unavailable
from labkin.settings import Settings
from labkin.store.schema import Entity, State

E = TypeVar("E", bound=Entity)

_PATIENCE = 10  # seconds that a writer waits for its turn
_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_POSTGRESQL = {
    "connect_timeout": 2,
    "tcp_user_timeout": 5_000,
    # A frozen process must not keep the writers' lock.
    "options": f"-c lock_timeout={_PATIENCE}s -c idle_in_transaction_session_timeout=30s",
}


class Database:
    def __init__(self, settings: Settings) -> None:
        url = URL.create("sqlite", database=str(settings.data_dir / "labkin.db"))
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value())
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url if self.is_sqlite else url.set(drivername="postgresql+psycopg"),
            connect_args={"timeout": _PATIENCE} if self.is_sqlite else _POSTGRESQL,
            pool_pre_ping=not self.is_sqlite,
            pool_timeout=_PATIENCE,
            hide_parameters=True,
            json_serializer=lambda document: orjson.dumps(document).decode(),
            json_deserializer=orjson.loads,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        self._folder = settings.data_dir
        self._turn = threading.Lock()  # SQLite's own waiting is by sleeps, and unfair

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _translated_errors(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self, *, announce: bool = False) -> Iterator[Session]:
        """One transaction, alone among all writers. `announce` makes every server refresh."""
        if not self._turn.acquire(timeout=_PATIENCE):
            raise Unavailable("The database is not keeping up with writes. Try again shortly.")
        try:
            with self.read() as session, session.begin():
                lock = update(State).values(changes=State.changes + int(announce))
                session.connection().execute(lock)
                yield session
        finally:
            self._turn.release()

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "labkin_migrations:")
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with _translated_errors(), (self._folder / "migration.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # two first connections would race to turn on WAL
            with self.engine.begin() as connection:
                begin = "BEGIN IMMEDIATE" if self.is_sqlite else "SELECT pg_advisory_xact_lock(1)"
                connection.execute(text(begin))
                current = MigrationContext.configure(connection).get_current_revision()
                if current and current not in known:
                    raise Damaged(
                        f"This data was written by a newer labkin (format {current}). "
                        "Upgrade labkin to open it; nothing was changed."
                    )
                config.attributes["connection"] = connection
                command.upgrade(config, "head")

    def erase_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the pages of deleted rows."""
        if self.is_sqlite:
            with self.read() as session:
                session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def close(self) -> None:
        self.engine.dispose()


def changes(session: Session) -> int:
    return session.connection().execute(select(State.changes)).scalar_one()


def newest(
    session: Session, kind: type[E], limit: int, before: str | None, *only: ColumnElement[bool]
) -> list[E]:
    """Up to `limit` rows older than the id `before`, newest first."""
    query = select(kind).where(*only).order_by(kind.id.desc()).limit(limit)
    return list(session.scalars(query.where(kind.id < before) if before else query))


def _configure_sqlite(connection: Any, _: Any) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exc.DataError as error:
        raise InvalidInput("A name or id holds a character that cannot be stored.") from error
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        if code in ("SQLITE_FULL", "53100"):
            raise StorageFull("The database's disk is full; nothing was stored.") from error
        raise Unavailable("The database cannot be reached. Try again shortly.") from error
