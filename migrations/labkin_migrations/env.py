"""Runs migrations inside the transaction that `labkin.store.migration` is given."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
