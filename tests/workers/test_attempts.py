import threading
import time
from types import SimpleNamespace

import pytest
from pydantic import ByteSize

from labkin.service import child
from labkin.service import jobs as job_service
from labkin.service.memory import Memory
from labkin.store import jobs
from labkin_workers import attempts
from labkin_workers.attempts import Attempt, run_job
from labkin_workers.orders import TASKS
from tests.local import numbered


@pytest.fixture
def job(local):
    child.preload(TASKS)
    local.create(numbered(60))
    return local.select(n_features=3)


def run(local, id, stopping=None):
    run_job(local.store, Memory(local.settings), stopping or threading.Event(), id)
    return local.job(id)


def test_a_message_that_comes_twice_makes_one_model(local, job):
    first, second = run(local, job), run(local, job)
    assert (second.status, second.attempt) == ("succeeded", 1)
    assert local.dataset.models == [first.model_id]


def test_a_worker_that_lost_its_lease_commits_nothing(local, job):
    with local.store.database.write() as session:
        slow = jobs.claim(session, job, 60)
    with local.store.database.write() as session:
        jobs.interrupt(session, jobs.current(session, slow), "Its worker stopped answering.")
    winner = run(local, job)
    Attempt(local.store, slow, threading.Event()).run(Memory(local.settings))
    assert local.dataset.models == [winner.model_id] == [local.job(job).model_id]


def test_a_cancelled_job_makes_no_model(local, job):
    with local.store.database.write() as session:
        claimed = jobs.claim(session, job, 60)
    job_service.cancel(local.call, job)
    Attempt(local.store, claimed, threading.Event()).run(Memory(local.settings))
    assert (local.job(job).status, local.dataset.models) == ("cancelled", [])


def test_a_stopping_worker_hands_its_job_back(local, job):
    stopping = threading.Event()
    stopping.set()
    handed_back = run(local, job, stopping)
    assert (handed_back.status, handed_back.interruptions) == ("queued", 0)
    assert run(local, job).status == "succeeded"


@pytest.mark.parametrize(
    ("setting", "value"), [("max_job_seconds", 0.001), ("memory_budget", ByteSize(1))]
)
def test_a_job_past_its_time_or_memory_fails_and_leaves_nothing(local, job, setting, value):
    setattr(local.settings, setting, value)
    failed = run(local, job)
    assert (failed.status, failed.error_status) == ("failed", 413)
    assert f"LABKIN_{setting.upper()}" in failed.error
    assert local.rows() == list(numbered(60).items())
    assert not local.dataset.models
    assert not list(local.store.scratch.folder.iterdir())


def test_waiting_for_memory_spends_none_of_a_jobs_time(local, job, monkeypatch):
    clock, reserve = SimpleNamespace(time=time.time, monotonic=lambda: 0), Memory.reserve

    def reserve_after_a_day(*arguments):
        clock.monotonic = lambda: 86_400
        return reserve(*arguments)

    monkeypatch.setattr(attempts, "time", clock)
    monkeypatch.setattr(Memory, "reserve", reserve_after_a_day)
    assert run(local, job).status == "succeeded"
