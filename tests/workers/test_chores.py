from labkin.service import datasets, samples
from labkin.service.uploads import Upload
from labkin.store import compaction, jobs
from labkin.tables.options import ReadOptions
from labkin_workers.chores import Chores
from tests.local import numbered


def claim(local, id, lease_seconds):
    with local.store.database.write() as session:
        return jobs.claim(session, id, lease_seconds)


def test_a_lost_message_is_sent_again_even_while_others_wait(local):
    local.create(numbered(20))
    send, local.store.queue.send = local.store.queue.send, lambda _: None
    lost = local.select()
    local.store.queue.send = send
    kept, chores = local.select(), Chores(local.store)
    for _ in range(4):
        chores.recover_jobs()
    assert (local.store.queue.waiting(), local.store.queue.length()) == ({lost, kept}, 2)


def test_a_job_whose_workers_keep_dying_fails_after_three(local):
    local.create(numbered(20))
    id, statuses = local.select(), []
    for _ in range(3):
        claim(local, id, -1)
        Chores(local.store).recover_jobs()
        statuses.append(local.job(id).status)
    assert statuses == ["queued", "queued", "failed"]
    assert "interrupted 3 times" in local.job(id).error


def test_a_job_with_a_live_lease_is_left_to_its_worker(local):
    local.create(numbered(20))
    id = local.select()
    claim(local, id, 60)
    Chores(local.store).recover_jobs()
    assert local.job(id).status == "running"
    assert claim(local, id, 60) is None


def test_a_dataset_that_is_deleted_during_anothers_compaction_is_not_called_damaged(
    local, monkeypatch, caplog
):
    table = Upload(b"sample,a,b\nS,1,2\nT,3,4\n", ReadOptions())
    for name in ("one", "two"):
        datasets.create(local.call, name, table, None, "euclidean")
        samples.delete(local.call, name, ["S"], None, None)
    compact = compaction.compact

    def compact_slowly(store, dataset):
        compact(store, dataset)
        datasets.delete(local.call, "two" if dataset.name == "one" else "one")
        local.age_files()
        store.files.sweep()

    monkeypatch.setattr(compaction, "compact", compact_slowly)
    Chores(local.store).compact()
    assert "cannot be compacted" not in caplog.text
