"""The log, the metrics, the supervised worker and a graceful stop."""

import json
from contextlib import closing

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from labkin.service import logs
from labkin.settings import Settings
from tests.operations.uploads import begun
from tests.servers import KEY, Labkin, eventually, ok, refused


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logged")
    with (folder / "log").open("w") as log, Labkin(folder, log=log, log_level="info") as server:
        yield server


def events(server, **wanted):
    lines = (server.data_dir / "log").read_text().split("\n")[:-1]
    return [event for event in map(json.loads, lines) if wanted.items() <= event.items()]


def metric(http, name, **labels):
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(one.value for one in samples if (one.name, one.labels) == (name, labels))


def test_a_request_is_logged_under_its_id_without_its_key_or_values(logged):
    name = logged.upload([[1, 2], [3, 4]])
    reply = logged.http.get("/neighbors", params={"dataset": name, "q": "7.654321,2"})
    (event,) = eventually(lambda: events(logged, request_id=reply.headers["x-request-id"]))
    assert (event["message"], event["status"], event["key"]) == (
        "GET /neighbors",
        200,
        "environment",
    )
    assert not any(secret in str(events(logged)) for secret in (KEY, "7.654321", name))


def test_a_clients_request_id_is_kept_only_if_it_is_plain(logged):
    def id_for(given):
        return logged.http.get("/health", headers={"X-Request-ID": given}).headers["x-request-id"]

    assert id_for("run-7") == "run-7"
    assert id_for('"} <b>').isalnum()


def test_an_unexpected_errors_message_stays_out_of_the_log():
    value = "7.65" + "4321 mg"
    with pytest.raises(ValueError, match=value) as raised:
        float(value)
    event = logs.event(0, "error", "It failed.", logs.explained(raised.value))
    line = logs.style(Settings(log_format="text"))(event)
    assert "It failed. error='ValueError'" in line
    assert "float(value)" in line
    assert value not in line


def test_metrics_count_requests_by_route_and_name_no_dataset(server, http):
    labels = {"method": "GET", "route": "/datasets/{name}", "status": "200"}
    name, before = server.upload([[1, 2], [3, 4]]), metric(http, "labkin_requests_total", **labels)
    for _ in range(3):
        ok(http.get(f"/datasets/{name}"))
    assert metric(http, "labkin_requests_total", **labels) == before + 3
    assert metric(http, "labkin_samples") >= 2
    assert name not in http.get("/metrics").text
    limited = ok(http.post("/keys", json={"name": name, "datasets": [name]}))["key"]
    for key, status in (limited, 403), (None, 401):
        with server.client(key) as client:
            refused(client.get("/metrics"), status)


def test_a_killed_worker_is_started_again(logged):
    (started,) = eventually(lambda: events(logged, message="A worker has started."))
    psutil.Process(started["pid"]).kill()
    assert logged.select(logged.upload([[n, n % 3, n % 5] for n in range(20)]), method="variance")


def test_a_stop_finishes_the_requests_in_flight_and_leaves_no_process(logged):
    def is_listening():
        try:
            return httpx.get(f"{logged.url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    body = b'{"values": [[1, 2], [3, 4]]}'
    family = psutil.Process(logged.process.pid).children(recursive=True)
    with closing(begun(logged, "last", len(body), body[:9])) as connection:
        eventually(lambda: metric(logged.http, "labkin_requests_in_flight") == 2)
        logged.process.terminate()
        eventually(lambda: not is_listening())
        connection.send(body[9:])
        assert connection.getresponse().status == 201
    assert logged.process.wait(60) == 0
    assert not psutil.wait_procs(family, timeout=30)[1]
