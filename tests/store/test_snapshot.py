import threading
from concurrent.futures import ThreadPoolExecutor

from labkin.store.snapshot import Snapshot
from tests.local import numbered


def test_a_snapshot_that_is_being_stacked_holds_up_no_other(local):
    local.create(numbered(3))
    slow, other = (Snapshot(local.dataset, local.store.files.path) for _ in "12")
    table, started, go_on = slow.table, threading.Event(), threading.Event()

    def table_slowly(part):
        started.set()
        assert go_on.wait(10)
        return table(part)

    slow.table = table_slowly
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(lambda: slow.stack)
        started.wait(10)
        ids = other.stack.sample_ids
        go_on.set()
    assert waiting.result().sample_ids == ids
