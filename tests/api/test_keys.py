import socket
import stat
from uuid import uuid4

import numpy as np
import pytest

from tests.servers import KEY, Labkin, ok, refused

PUBLIC = {"/", "/health", "/ready"}


@pytest.fixture(scope="module")
def routes(server):
    """(method, path, operation) for every route that needs a key."""
    paths = ok(server.client(None).get("/openapi.json"))["paths"]
    found = [(m.upper(), path, op) for path, ops in paths.items() for m, op in ops.items()]
    assert len(found) > 25
    return [route for route in found if route[1] not in PUBLIC]


def new_key(server, **key):
    name = uuid4().hex
    return name, server.client(
        ok(server.http.post("/keys", json={"name": name, **key}), 201)["key"]
    )


def test_no_route_answers_without_a_valid_key(server, routes):
    name, revoked = new_key(server, scope="admin")
    ok(revoked.get("/datasets"))
    ok(server.http.delete(f"/keys/{name}"), 204)
    for client in server.client(None), server.client("wrong"), revoked:
        for method, path, _ in routes:
            refused(client.request(method, path), 401)


def test_no_route_answers_too_small_a_scope(server, routes):
    _, reader = new_key(server, scope="read")
    _, writer = new_key(server, scope="write")
    reading_posts = {"/neighbors", "/neighbors/batch", "/classify", "/models/{id}/transform"}
    for method, path, _ in routes:
        is_admins = path.startswith(("/keys", "/audit", "/webhooks"))
        is_write = method != "GET" and path not in reading_posts
        assert (writer.request(method, path).status_code == 403) == is_admins, path
        assert (reader.request(method, path).status_code == 403) == (is_admins or is_write), path


def test_a_limited_key_learns_nothing_of_other_datasets(server, routes):
    values = np.random.default_rng(0).normal(size=(9, 4))
    own, other = server.upload(values), server.upload(values)
    model = server.select(other)
    job = ok(server.http.get(f"/models/{model}"))["job"]
    _, limited = new_key(server, scope="write", datasets=[own])
    bodies = {
        "sample": "0",
        "metadata": {"a": 1},
        "model": "latest",
        "label": "a",
        "metric": "cosine",
    }

    def attempt(method, path, operation, dataset, model, job):
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        body_name = schema.get("schema", {}).get("$ref", "").rpartition("/")[2]
        fields = components[body_name].get("required", []) if body_name else []
        url = {one["name"]: one for one in operation.get("parameters", []) if one["in"] == "query"}
        params = {
            name: bodies[name]
            for name, one in url.items()
            if one.get("required") and name in bodies
        }
        body = (
            {name: bodies[name] for name in fields if name in bodies}
            if body_name
            else {"values": [[1] * 4]}
        )
        if "{" not in path:
            params["name" if path == "/datasets" else "dataset"] = dataset
        path = path.format(name=dataset, alias="a", id=job if path.startswith("/jobs") else model)
        return limited.request(method, path, params=params, json=body if schema else None)

    components = ok(server.http.get("/openapi.json"))["components"]["schemas"]
    unscoped = {("GET", "/datasets"), ("POST", "/datasets/preview"), ("GET", "/metrics")}
    for route in routes:
        if route[:2] not in unscoped:
            real, made_up = attempt(*route, other, model, job), attempt(*route, "nothing", "0", "0")
            assert (route[:2], real.status_code) == (route[:2], 403), real.text
            assert real.json() == made_up.json()
    refused(limited.get("/neighbors", params={"model": model, "sample": "0"}), 403)
    assert [one["name"] for one in ok(limited.get("/datasets"))["items"]] == [own]
    assert ok(limited.get("/models"))["items"] == ok(limited.get("/jobs"))["items"] == []
    assert ok(limited.get("/neighbors?sample=0"))["dataset"] == own


def test_a_key_comes_in_any_of_three_forms(server):
    anonymous = server.client(None)
    ok(anonymous.get("/datasets", headers={"X-API-Key": KEY}))
    ok(anonymous.get("/datasets", auth=("anyone", KEY)))
    ok(anonymous.get("/datasets", headers={"Authorization": f"bearer {KEY}"}))
    refused(anonymous.get("/datasets", headers={"Authorization": "Basic !"}), 401)


def test_the_key_is_checked_before_the_body_is_read(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(
            b"POST /datasets?name=x HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_the_audit_trail_says_who_changed_what(server, http):
    key_name, writer = new_key(server, scope="write")
    name = server.upload([[1], [2]])
    ok(writer.delete(f"/datasets/{name}/samples?sample=0"))
    entries = ok(http.get("/audit", params={"dataset": name}))["items"]
    assert [(entry["key"], entry["action"]) for entry in entries] == [
        (key_name, "samples.delete"),
        ("environment", "dataset.create"),
    ]
    ok(writer.patch(f"/datasets/{name}", json={"metric": "cosine"}))
    latest = ok(http.get("/audit", params={"dataset": name}))["items"][0]
    assert latest["detail"]["metric"] == "cosine"


def test_metrics_need_only_read_scope(server):
    assert new_key(server, scope="read")[1].get("/metrics").is_success


def test_a_retried_revocation_succeeds(server, http):
    name, _ = new_key(server)
    for _ in "12":
        ok(http.delete(f"/keys/{name}", headers={"Idempotency-Key": name}), 204)


def test_the_first_start_makes_a_private_key_that_is_stored_hashed(tmp_path):
    server = Labkin(tmp_path / "data", "--no-worker", api_key="")
    with server:
        file = server.data_dir / "admin.key"
        key = file.read_text().strip()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        refused(server.http.get("/datasets"), 401)
        assert "last admin key" in refused(server.client(key).delete("/keys/admin"), 409)
        others = [path for path in server.data_dir.rglob("*") if path.is_file() and path != file]
        assert not any(key.encode() in path.read_bytes() for path in others)
