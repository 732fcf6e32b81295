import json
from uuid import uuid4

import numpy as np
import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from typer.testing import CliRunner

from labkin.cli import app
from tests.lims.stand_ins import Site
from tests.servers import KEY, eventually, ok, refused


@pytest.fixture
def receiver(http):
    assert ok(http.get("/webhooks"))["items"] == []
    with Site() as site:
        yield site
        for webhook in ok(http.get("/webhooks"))["items"]:
            ok(http.delete(f"/webhooks/{webhook['id']}"), 204)


def test_an_ended_job_is_announced_signed_and_retried(server, http, receiver):
    secret = ok(http.post("/webhooks", json={"url": receiver.origin}), 201)["secret"]
    models = []

    def refuse_once(request):
        models.append(http.get(f"/models/{json.loads(request.body)['data']['model']}"))
        return (503 if len(models) == 1 else 200), {}

    receiver.before = refuse_once
    dataset = server.upload(np.random.default_rng(0).normal(size=(30, 8)))
    job = ok(http.post("/select?wait=100", json={"dataset": dataset, "n_features": 2}), 200)
    eventually(lambda: ok(http.get("/webhooks"))["items"][0]["pending"] == 0)

    ok(models[0])
    first, second = receiver.requests
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert Webhook(secret).verify(second.body, second.headers) == {
        "type": "job.succeeded",
        "timestamp": job["finished_at"],
        "data": {name: job[name] for name in ("id", "kind", "status", "dataset", "model")},
    }
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(second.body.replace(b"select", b"check"), second.headers)


def test_the_secret_is_shown_once_and_changes_are_audited(http, receiver):
    request = {
        "json": {"url": f"{receiver.origin}/t0ken"},
        "headers": {"Idempotency-Key": uuid4().hex},
    }
    made = ok(http.post("/webhooks", **request), 201)
    assert made.pop("secret").startswith("whsec_")
    assert ok(http.post("/webhooks", **request), 201) == made
    assert ok(http.get("/webhooks"))["items"] == [made]
    assert made["id"] in refused(http.post("/webhooks", json=request["json"]), 409)

    ok(http.delete(f"/webhooks/{made['id']}"), 204)
    refused(http.delete(f"/webhooks/{made['id']}"), 404)
    trail = ok(http.get("/audit?limit=2"))["items"]
    assert [entry["action"] for entry in trail] == ["webhook.delete", "webhook.create"]
    assert trail[0]["detail"] == {"webhook": made["id"], "host": "127.0.0.1"}


def test_deleting_a_webhook_drops_what_it_is_owed(server, http, receiver):
    receiver.before = lambda _: (500, {})
    made = ok(http.post("/webhooks", json={"url": receiver.origin}), 201)
    server.select(server.upload(np.random.default_rng(1).normal(size=(30, 8))), n_features=2)
    assert ok(http.get("/webhooks"))["items"][0]["pending"] == 1
    ok(http.delete(f"/webhooks/{made['id']}"), 204)
    assert ok(http.get("/webhooks"))["items"] == []


def test_only_an_admin_may_use_webhooks(server, http, receiver):
    key = ok(http.post("/keys", json={"name": uuid4().hex, "scope": "write"}), 201)["key"]
    with server.client(key) as writer:
        refused(writer.post("/webhooks", json={"url": receiver.origin}), 403)
        refused(writer.get("/webhooks"), 403)
        refused(writer.delete("/webhooks/any"), 403)


@pytest.mark.parametrize("url", ["", "/hook", "http://", "ftp://{host}", "http://me:pw@{host}"])
def test_an_unusable_address_is_refused(http, receiver, url):
    url = url.format(host=receiver.origin.removeprefix("http://"))
    assert "`url`" in refused(http.post("/webhooks", json={"url": url}), 422)


def test_the_command_line_creates_lists_and_deletes(server, receiver):
    def labkin(*arguments):
        environment = {"LABKIN_URL": server.url, "LABKIN_API_KEY": KEY}
        return CliRunner().invoke(app, ["webhooks", *arguments], env=environment).stdout

    assert "whsec_" in labkin("create", receiver.origin)
    (webhook,) = json.loads(labkin("list", "--json"))
    assert webhook["url"] == f"{receiver.origin}/"
    labkin("delete", webhook["id"])
    assert json.loads(labkin("list", "--json")) == []
