"""Bringing a database up to this version of labkin."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from labkin.errors import Damaged


def upgrade(connection: Connection) -> None:
    """Migrate inside the connection's transaction, one process at a time."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "labkin_migrations:")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    is_sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if is_sqlite else "SELECT pg_advisory_xact_lock(1)"
    )
    current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in known:
        raise Damaged(
            f"This data was written by a newer labkin (format {current}). "
            "Upgrade labkin to open it; nothing was changed."
        )
    command.upgrade(config, "head")
