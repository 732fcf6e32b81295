"""The sender, on a database of its own."""

import threading
import time
from contextlib import suppress

import pytest
from sqlalchemy import select, update

from labkin.lims import webhooks
from labkin.settings import Settings
from labkin.store import jobs
from labkin.store import webhooks as deliveries
from labkin.store.database import Database
from labkin.store.schema import Delivery, Job, Webhook
from tests.lims.stand_ins import Site
from tests.servers import eventually


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setattr(deliveries, "_HOLD_SECONDS", 0)
    database = Database(Settings(data_dir=tmp_path))
    yield database
    database.close()


@pytest.fixture
def receiver():
    with Site() as site:
        yield site


def end_jobs(database, *urls, count=1):
    with database.write() as session:
        session.add_all(Webhook(url=url, secret="whsec_c2VjcmV0") for url in urls)
        for _ in range(count):
            session.add(job := Job(kind="select", dataset_id="d", dataset_name="d", request={}))
            session.flush()
            jobs.fail(session, job, "The sample 'P-17' is empty.", 422)


def owed(database):
    with database.read() as session:
        return session.scalars(select(Delivery)).all()


def send_until(condition, *senders):
    eventually(lambda: [sender.send_due() for sender in senders] and condition())


def test_a_failed_job_is_announced_without_its_error(database, receiver):
    end_jobs(database, receiver.origin)
    send_until(lambda: not owed(database), webhooks.Sender(database))
    (request,) = receiver.requests
    assert b'"job.failed"' in request.body
    assert b"P-17" not in request.body


def test_several_workers_send_each_delivery_once(database, receiver):
    end_jobs(database, receiver.origin, count=8)
    send_until(lambda: not owed(database), *(webhooks.Sender(database) for _ in range(3)))
    ids = [request.headers["webhook-id"] for request in receiver.requests]
    assert len(ids) == len(set(ids)) == 8


def test_attempts_back_off_keep_their_id_and_end(database, receiver, monkeypatch, caplog):
    monkeypatch.setattr(webhooks, "RETRY_DELAYS", (1000, 5000))
    receiver.before = lambda _: (500, {})
    end_jobs(database, receiver.origin + "/token-in-path")
    sender = webhooks.Sender(database)
    for delay in (1000, 5000):
        send_until(lambda delay=delay: owed(database)[0].due_at > time.time() + delay / 2, sender)
        with database.write() as session:
            session.execute(update(Delivery).values(due_at=0))
    send_until(lambda: "last attempt" in caplog.text, sender)
    assert not owed(database)
    assert len(receiver.requests) == 3
    assert len({(one.headers["webhook-id"], one.body) for one in receiver.requests}) == 1
    assert "token-in-path" not in caplog.text


def test_a_delivery_whose_sender_died_is_sent_after_its_lease(database, receiver, monkeypatch):
    monkeypatch.setattr(deliveries, "_LEASE_SECONDS", 0.2)
    end_jobs(database, receiver.origin)
    with database.write() as session:
        assert deliveries.claim(session, owed(database)[0].webhook_id)
    monkeypatch.setattr(deliveries, "_LEASE_SECONDS", 30)
    send_until(lambda: not owed(database), webhooks.Sender(database))
    assert len(receiver.requests) == 1


def test_no_redirect_is_followed_and_no_proxy_used(database, receiver, monkeypatch, caplog):
    with Site() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.origin)
        monkeypatch.setenv("no_proxy", "")
        receiver.before = lambda _: (307, {}, {"location": elsewhere.origin})
        end_jobs(database, receiver.origin)
        send_until(lambda: "status 307" in caplog.text, webhooks.Sender(database))
    assert not elsewhere.requests
    assert owed(database)


def test_a_reply_s_body_is_not_awaited(database, receiver):
    done = threading.Event()

    def headers_only(socket):
        socket.write(b"HTTP/1.0 200 OK\r\ncontent-length: 999999999\r\n\r\n")
        done.wait(60)

    receiver.before = lambda _: headers_only
    end_jobs(database, receiver.origin)
    send_until(lambda: not owed(database), webhooks.Sender(database))
    done.set()


def test_a_stalled_receiver_delays_no_other(database, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT", 60)
    release, sender = threading.Event(), webhooks.Sender(database)
    with Site() as stalled:
        stalled.before = lambda _: release.wait(60) and None
        end_jobs(database, stalled.origin, receiver.origin, count=3)
        send_until(lambda: len(receiver.requests) == 3 and stalled.requests, sender)
        assert len(stalled.requests) == 1
        release.set()
        send_until(lambda: not owed(database), sender)


def test_a_reply_that_trickles_is_timed_out(database, receiver, monkeypatch, caplog):
    monkeypatch.setattr(webhooks, "TIMEOUT", 0.3)

    def trickle(socket):
        with suppress(OSError):
            socket.write(b"HTTP/1.0 200 OK\r\nslow: ")
            while socket.write(b"."):
                time.sleep(0.02)

    receiver.before = lambda _: trickle
    end_jobs(database, receiver.origin)
    send_until(lambda: "TimeoutError" in caplog.text, webhooks.Sender(database))
    assert owed(database)


def test_a_host_that_cannot_be_encoded_is_given_up_like_any_other(database, receiver, monkeypatch):
    def refuse(*_, **__):
        raise UnicodeError("Codepoint U+1F9EA not allowed")  # as idna does for an emoji

    monkeypatch.setattr(webhooks.httpx.AsyncClient, "build_request", refuse)
    monkeypatch.setattr(webhooks, "RETRY_DELAYS", ())
    end_jobs(database, receiver.origin)
    send_until(lambda: not owed(database), webhooks.Sender(database))
