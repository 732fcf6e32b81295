import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from labkin.errors import Damaged, Unavailable
from labkin.settings import Settings
from labkin.store import Store
from labkin.store.schema import Row
from tests.local import numbered


def test_the_migrations_build_the_schema(local):
    with local.store.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, Row.metadata) == []


def test_a_newer_labkins_data_is_refused_untouched(new_settings):
    def files():
        return {path: path.read_bytes() for path in settings.data_dir.glob("*.db")}

    settings = new_settings()
    with Store(settings) as store, store.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    before = files()
    for _ in range(2):  # had the first changed the version, the second would open it
        with pytest.raises(Damaged, match=r"newer labkin \(format 9999\)"):
            Store(settings)
    assert files() == before


def test_opening_again_keeps_the_data(local):
    local.create(numbered(5))
    with Store(local.settings) as store, store.database.read() as session:
        assert session.scalars(text("SELECT name FROM datasets")).all() == ["serum"]


def test_a_ruined_database_is_named_as_such(tmp_path):
    (tmp_path / "labkin.db").write_bytes(b"not a database" * 100)
    with pytest.raises(Damaged, match="database is damaged"):
        Store(Settings(data_dir=tmp_path))


def test_a_data_folder_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Unavailable, match="data folder cannot be used"):
        Store(Settings(data_dir=tmp_path / "file"))


def test_an_unknown_kind_of_url_is_refused_without_showing_it():
    with pytest.raises(ValueError, match="must start with postgresql://") as refusal:
        Settings(database_url="mysql://user:hunter2@127.0.0.1/labkin")
    assert "hunter2" not in str(refusal.value)
