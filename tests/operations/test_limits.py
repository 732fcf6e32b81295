"""One small server without a worker, pushed past each limit in turn."""

import json
import resource
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import psutil
import pytest

from tests.operations.excesses import EXCESSES, LIMITS, MIB, NEW, VALUES, npy
from tests.operations.uploads import begun
from tests.servers import Labkin, eventually, ok, refused
from tests.stored import strays


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    with Labkin(folder, "--no-worker", **LIMITS) as server:
        ok(server.http.post("/datasets?name=kept", json={"values": VALUES}))
        yield server


@pytest.fixture(autouse=True)
def nothing_is_harmed(small):
    yield
    eventually(lambda: in_flight(small) == 0 and not strays(small))
    assert [one["name"] for one in ok(small.http.get("/datasets"))["items"]] == ["kept"]
    assert [
        one["values"] for one in ok(small.http.get("/datasets/kept/samples"))["items"]
    ] == VALUES


def in_flight(server):
    """Other requests being served, or None while there is no room for this one."""
    for line in server.http.get("/metrics").text.splitlines():
        if line.startswith("labkin_requests_in_flight "):
            return float(line.split()[1]) - 1
    return None


@pytest.mark.parametrize(("path", "body", "setting"), EXCESSES.values(), ids=EXCESSES)
def test_an_excess_is_refused_by_its_settings_name_and_costs_little(small, path, body, setting):
    process = psutil.Process(small.process.pid)
    memory = process.memory_info().rss
    reply = small.http.post(path, content=body())
    assert reply.status_code in (413, 422), reply.text
    assert f"LABKIN_{setting}" in reply.json()["detail"]
    assert process.memory_info().rss - memory < 100 * MIB


def test_a_url_or_headers_without_end_are_refused(small):
    with closing(HTTPConnection("127.0.0.1", small.port)) as connection:
        connection.request("GET", "/neighbors?q=" + "1," * 40_000)
        reply = connection.getresponse()
        assert (reply.status, "POST" in json.load(reply)["detail"]) == (414, True)
    with closing(HTTPConnection("127.0.0.1", small.port)) as connection:
        connection.send(b"GET /health HTTP/1.1\r\nCookie: ".ljust(MIB + 1, b"x"))
        assert b"limit of 1 MiB" in connection.sock.recv(1000)


def test_a_full_queue_pushes_back_until_there_is_room(small):
    jobs = [ok(small.http.post("/select", json={"dataset": "kept"}), 202) for _ in range(2)]
    reply = small.http.post("/select", json={"dataset": "kept"})
    assert "LABKIN_MAX_QUEUED_JOBS" in refused(reply, 429)
    assert reply.headers["retry-after"]
    ok(small.http.post(f"/jobs/{jobs[0]['id']}/cancel"))
    ok(small.http.post("/select", json={"dataset": "kept"}), 202)


def test_too_many_requests_are_pushed_back_while_health_answers(small):
    with ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(closing(begun(small, "new", 100, b"a")))
            if not (reply := small.http.get("/datasets")).is_success:
                break
        assert "LABKIN_MAX_REQUESTS" in refused(reply, 429)
        ok(small.http.get("/health"))


def test_large_bodies_wait_their_turn_for_memory(small):
    with closing(begun(small, "new", 5 * MIB, bytes(4 * MIB))):
        eventually(lambda: any(path.stat().st_size > 2 * MIB for path in strays(small)))
        reply = small.http.post("/neighbors?sample=0", content=b"{}".ljust(3 * MIB))
        assert "LABKIN_MEMORY_BUDGET" in refused(reply, 429)
    eventually(lambda: in_flight(small) == 0)
    ok(small.http.post("/neighbors?sample=0", content=b"{}".ljust(3 * MIB)))


def test_a_client_that_drops_mid_upload_stores_nothing(small):
    with closing(begun(small, "new", 4 * MIB, b"a,b\n" + b"1,2\n" * (MIB // 2))):
        eventually(lambda: strays(small))


def test_a_client_that_stalls_is_told_so(small):
    with closing(begun(small, "new", 4 * MIB, bytes(2 * MIB))) as connection:
        reply = connection.getresponse()
        assert reply.status == 408
        assert "LABKIN_MAX_STALL_SECONDS" in json.load(reply)["detail"]


@pytest.mark.parametrize("n_samples", [2_000, 4_000], ids=["while storing", "while receiving"])
def test_a_full_disk_refuses_the_write(small, n_samples):
    """A limit on the size of files stands in for the disk; the system reports both alike."""
    process = psutil.Process(small.process.pid)
    usual = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (900_000, usual[1]))
    try:
        assert "disk is full" in refused(small.http.post(NEW, content=npy(n_samples, 60)), 507)
        assert small.neighbors(sample="0")["neighbors"]
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, usual)
