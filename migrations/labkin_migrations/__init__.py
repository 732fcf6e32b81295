"""Alembic migrations of the SQL tables; `Database.migrate` runs them at every start."""
