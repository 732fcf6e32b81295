from contextlib import closing

import pytest

from labkin.errors import Conflict, Damaged, InvalidInput, NotFound
from labkin.service.backups import back_up, restore
from labkin.settings import Settings
from tests.local import Local, drawn, numbered
from tests.stored import flip_last_byte


@pytest.fixture
def backup(tmp_path):
    """Of a store on SQLite and a folder, whatever it is then restored into."""
    with closing(Local(Settings(data_dir=tmp_path / "source"))) as source:
        source.create(numbered(20))
        source.put(drawn("s2", "new"))
        source.delete("s5")
        back_up(source.settings, tmp_path / "backup")
        return tmp_path / "backup", source.rows()


def test_a_restored_store_has_the_samples_and_takes_more(backup, new_settings):
    (folder, rows), settings = backup, new_settings()
    assert restore(settings, folder).n_datasets == 1
    with closing(Local(settings)) as restored:
        assert restored.rows() == rows
        restored.put(drawn("later"))
        assert restored.rows() == [*rows, *drawn("later").items()]


def test_damage_to_any_file_of_a_backup_is_found_before_anything_is_stored(backup, new_settings):
    (folder, _), settings = backup, new_settings()
    for path in list(folder.iterdir()):
        flip_last_byte(path)
        with pytest.raises(Damaged, match=path.name):
            restore(settings, folder)
        flip_last_byte(path)
    assert not [*settings.data_dir.glob("files/*"), *settings.data_dir.glob("cache/*")]
    assert restore(settings, folder).n_datasets == 1


def test_a_store_in_use_is_never_overwritten(backup, local):
    with pytest.raises(Conflict, match="has been used"):
        restore(local.settings, backup[0])


def test_a_damaged_store_leaves_no_backup(tmp_path):
    with closing(Local(Settings(data_dir=tmp_path / "source"))) as source:
        source.create(numbered(5))
        flip_last_byte(source.store.files.path(source.dataset.features_file))
        with pytest.raises(Damaged):
            back_up(source.settings, tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


def test_wrong_folders_are_refused(backup, tmp_path):
    with pytest.raises(InvalidInput, match="new folder"):
        back_up(Settings(data_dir=tmp_path / "source"), backup[0])
    with pytest.raises(NotFound, match="no labkin data"):
        back_up(Settings(data_dir=tmp_path / "typo"), tmp_path / "other")
    with pytest.raises(InvalidInput, match="not a finished backup"):
        restore(Settings(data_dir=tmp_path / "target"), tmp_path / "source")
    assert (backup[0] / "catalog").exists()
