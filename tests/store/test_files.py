import shutil
from functools import partial

import numpy as np
import pytest

from labkin import arrayfile
from labkin.errors import Damaged, StorageFull, Unavailable
from labkin.store import Store, backups, files, jobs
from labkin.store.schema import new_id
from tests.local import numbered

WRITER = partial(arrayfile.save, arrays={"values": np.arange(5)})


def exists(store, id):
    try:
        return store.files.path(id).exists()
    except Damaged:
        return False


def written(store, dataset_id="none"):
    with store.files.pending(dataset_id, [WRITER]) as (id,):
        return id


def test_a_file_that_no_commit_adopts_expires(local):
    id = written(local.store)
    assert not local.store.files.sweep()
    assert exists(local.store, id)
    local.age_files()
    assert local.store.files.sweep()
    assert not exists(local.store, id)


def test_an_expired_file_cannot_be_adopted(local):
    id = written(local.store)
    local.age_files()
    with pytest.raises(Unavailable), local.store.database.write() as session:
        files.adopt(session, [id])


def test_a_failure_removes_only_what_was_not_committed(local):
    store, ids = local.store, []

    def fail_after_adopting_one():
        with store.files.pending("none", [WRITER, WRITER]) as pending:
            ids.extend(pending)
            with store.database.write() as session:
                files.adopt(session, pending[:1])
            raise Unavailable("The commit's reply was lost.")

    with pytest.raises(Unavailable):
        fail_after_adopting_one()
    assert [exists(store, id) for id in ids] == [True, False]


def test_a_job_holds_the_files_that_it_may_read_and_no_others(local):
    local.create(numbered(20))
    store, job = local.store, local.select()
    earlier = written(store, local.dataset.id)
    with store.database.write() as session:
        jobs.claim(session, job, 60)
    later = written(store, local.dataset.id)
    local.age_files()
    store.files.sweep()
    assert [exists(store, id) for id in (earlier, later)] == [False, True]


def test_a_backup_holds_released_files(local):
    id = written(local.store)
    backups.hold_files(local.store)
    local.age_files()
    assert not local.store.files.sweep()
    assert exists(local.store, id)


def test_the_last_of_the_disk_is_left_to_the_database(local, monkeypatch):
    usage = shutil.disk_usage(local.settings.data_dir)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1 << 20))
    with pytest.raises(StorageFull):
        written(local.store)
    assert not list(local.store.scratch.folder.iterdir())


def test_a_missing_file_is_reported(local):
    with pytest.raises(Damaged, match="is missing"):
        local.store.files.path(new_id())


@pytest.mark.services
def test_a_damaged_copy_in_the_cache_is_fetched_again(local):
    id = written(local.store)
    local.store.files.path(id).write_bytes(b"rot")
    with Store(local.settings) as restarted:
        assert arrayfile.load(restarted.files.path(id))[0]["values"].tolist() == [0, 1, 2, 3, 4]
