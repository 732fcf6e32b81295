"""Connections, transactions and migrations, for SQLite and PostgreSQL alike."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import orjson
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
    "keepalives_idle": 2,  # or a query would wait for ever on a machine that has vanished
    "keepalives_interval": 1,
    # A frozen process must not keep the writers' lock.
    "options": f"-c lock_timeout={_PATIENCE}s -c idle_in_transaction_session_timeout=30s",
}


class Database:
    """Opening one migrates it."""

    def __init__(self, settings: Settings) -> None:
        url = URL.create("sqlite", database=str(settings.database_file))
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value())
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url if self.is_sqlite else url.set(drivername="postgresql+psycopg"),
            connect_args={"timeout": _PATIENCE} if self.is_sqlite else _POSTGRESQL,
            pool_pre_ping=not self.is_sqlite,
            pool_size=10,
            pool_timeout=_PATIENCE,
            hide_parameters=True,
            json_serializer=lambda document: orjson.dumps(document).decode(),
            json_deserializer=orjson.loads,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        self._turn = threading.Lock()  # SQLite's own waiting is by sleeps, and unfair
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _translated_errors(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Reads that all see one moment, while writers go on."""
        with self.read() as session:
            repeatable = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            session.execute(text("BEGIN" if self.is_sqlite else repeatable))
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

    def erase_log(self) -> bool:
        """Empty SQLite's log, which still holds deleted rows; False if a reader prevented it."""
        if not self.is_sqlite:
            return True
        with self.read() as session:
            return not session.scalar(text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        from labkin.store.migration import upgrade  # child processes never need Alembic

        try:
            with _translated_errors(), self.engine.begin() as connection:
                upgrade(connection)
        except Unavailable as error:  # whoever starts labkin may see the cause; a client may not
            raise Unavailable(f"The database cannot be opened: {error.__cause__}") from None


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
    except exc.TimeoutError as error:
        raise Unavailable("The database is not keeping up. Try again shortly.") from error
    except exc.DBAPIError as error:
        cause = error.orig
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        if code in ("SQLITE_FULL", "53100"):
            raise StorageFull("The database's disk is full; nothing was stored.") from cause
        if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise Damaged("The database is damaged; restore it from a backup.") from cause
        if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.InternalError):
            raise Unavailable("The database cannot be reached. Try again shortly.") from cause
        raise
