from uuid import uuid4

import httpx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import labkin
from tests.servers import Labkin, eventually, ok, refused
from tests.shared import benchmark_set

rng = np.random.default_rng(5)
GROUPS = np.arange(45) % 3
X = np.exp(
    rng.normal(size=(45, 40)) * 0.2 + np.pad(rng.normal(size=(3, 8)), [(0, 0), (0, 32)])[GROUPS]
)


@pytest.fixture
def name(server):
    return server.upload(X, metadata=[{"group": int(group)} for group in GROUPS])


def columns(model):
    return [feature["index"] for feature in model["features"]]


def test_the_main_job_on_real_data(server, http):
    values = benchmark_set("singh_prostate")[0][:, :3000].astype(float)
    name = server.upload(values)
    model = ok(http.get(f"/models/{server.select(name)}"))
    assert columns(model) == labkin.DVLR().fit(values).ranked_features_.tolist()
    assert model["n_clusters"] >= 2
    assert model["provenance"].keys() >= {"dataset_version", "content_hash", "seed", "versions"}
    order = np.argsort(cdist(values[:1, columns(model)], values[:, columns(model)])[0]).tolist()
    for direction, expected in ("nearest", order[1:11]), ("farthest", order[:-11:-1]):
        reply = server.neighbors(model=model["id"], sample="0", direction=direction)
        assert [int(one["id"]) for one in reply["neighbors"]] == expected


def test_a_job_is_queued_and_can_be_awaited(http, name):
    request = {"json": {"dataset": name}, "headers": {"Idempotency-Key": uuid4().hex}}
    response = http.post("/select", **request)
    job = ok(response, 202)
    assert ok(http.post("/select", **request))["id"] == job["id"]
    done = ok(http.get(response.headers["Location"], params={"wait": 60}), 200)
    assert (done["status"], done["progress"], done["result"]["n_features"]) == ("succeeded", 1, 20)
    assert [one["id"] for one in ok(http.get("/jobs", params={"dataset": name}))["items"]] == [
        job["id"]
    ]
    assert [one["id"] for one in ok(http.get("/models", params={"dataset": name}))["items"]] == [
        done["model"]
    ]
    assert "already succeeded" in refused(http.post(f"/jobs/{job['id']}/cancel"), 409)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"n_features": 41}, "only 40"),
        ({"n_features": 0}, "equal to 1, or 'auto', not 0."),
        ({"n_clusters": 46}, "only 45"),
        ({"method": "magic"}, "magic"),
        ({"label": "colour"}, "colour"),
        ({"params": {"speed": 1}}, "speed"),
        ({"preprocess": [{"step": "wash"}]}, "wash"),
        ({"n_featurs": 5}, "n_features"),
    ],
)
def test_a_bad_selection_is_refused_before_it_is_queued(http, name, request_, cause):
    assert cause in refused(http.post("/select", json={"dataset": name, **request_}), 422)
    assert ok(http.get("/jobs", params={"dataset": name}))["items"] == []


def test_a_failed_job_gives_its_cause(server, http):
    request = {"dataset": server.upload(-X), "preprocess": [{"step": "log"}]}
    response = http.post("/select?wait=60", json=request)
    job = ok(http.get(f"/jobs/{response.json()['job']['id']}"))
    assert (job["status"], job["model"], job["error"]) == ("failed", None, refused(response, 422))
    assert "log" in job["error"]


def test_a_running_job_shows_progress_and_stops_when_cancelled(server, http, name):
    slow = {"dataset": server.upload(rng.normal(size=(600, 600))), "stability": 100}
    path = f"/jobs/{ok(http.post('/select', json=slow))['id']}"
    eventually(lambda: ok(http.get(path))["progress"] > 0)
    with pytest.raises(httpx.ReadTimeout):
        http.get(path, params={"wait": 600}, timeout=httpx.Timeout(30, read=0.05))
    eventually(lambda: "labkin_requests_in_flight 1.0" in http.get("/metrics").text)  # this one
    assert ok(http.post(f"{path}/cancel"))["status"] == "cancelled"
    assert "cancelled" in refused(http.get(path, params={"wait": 1}), 409)
    server.select(name)
    assert ok(http.get("/models", params={"dataset": slow["dataset"]}))["items"] == []


def test_fitted_steps_are_replayed_on_queries_and_appends(server, http, name):
    id = server.select(name, n_features=6, preprocess=[{"step": "log"}, {"step": "standardize"}])
    model = ok(http.get(f"/models/{id}"))
    whole = ok(http.post(f"/models/{id}/transform", json={"values": X.tolist()}))
    assert np.mean(whole["values"], axis=0) == pytest.approx(0, abs=1e-9)
    panel = {feature: X[7, int(feature)] for feature in model["required_features"]}
    assert ok(http.post(f"/models/{id}/transform", json={"queries": [panel]}))["values"] == [
        whole["values"][7]
    ]
    ok(
        http.post(
            f"/datasets/{name}/samples", json={"values": [X[7].tolist()], "sample_ids": ["again"]}
        )
    )
    found = server.neighbors(model=id, q=panel, k=2)["neighbors"]
    assert [(one["id"], one["distance"]) for one in found] == [("7", 0), ("again", 0)]


def test_a_row_wise_step_needs_the_whole_row_unless_fitted_for_a_panel(server, http, name):
    for panel_only in False, True:
        id = server.select(
            name, n_features=6, preprocess=[{"step": "total_sum"}], panel_only=panel_only
        )
        panel = {str(j): X[7, j] for j in columns(ok(http.get(f"/models/{id}")))}
        response = http.post("/neighbors", json={"model": id, "q": panel, "missing": "omit"})
        if panel_only:
            assert ok(response)["neighbors"][0] | {"metadata": 0} == {
                "id": "7",
                "distance": 0,
                "imputed": 0,
                "metadata": 0,
            }
        else:
            assert "leaves out 34" in refused(response, 422)


def test_a_sample_that_a_model_cannot_take_is_left_out_and_named(server, http, name):
    id = server.select(name, preprocess=[{"step": "log"}])
    table = {"values": [X[0].tolist(), (-5 * X[0]).tolist()], "sample_ids": ["fine", "negative"]}
    ok(http.post(f"/datasets/{name}/samples", json=table))
    reply = server.neighbors(model=id, sample="0", k=100)
    assert {one["id"] for one in reply["neighbors"]} == {*map(str, range(1, 45)), "fine"}
    assert "'negative'" in reply["warnings"][0]["detail"]


def test_an_alias_stays_while_latest_moves(server, http, name):
    first = server.select(name, n_features=5, metric="cosine")
    ok(http.put(f"/datasets/{name}/aliases/production", json={"model": "latest"}))
    second = server.select(name, n_features=7)
    replies = [
        server.neighbors(dataset=name, model=model, sample="0")
        for model in ("production", "latest")
    ]
    assert [(one["model"], one["metric"]) for one in replies] == [
        (first, "cosine"),
        (second, "euclidean"),
    ]
    assert "production" in refused(http.delete(f"/models/{first}"), 409)
    ok(http.delete(f"/datasets/{name}/aliases/production"), 204)
    ok(http.delete(f"/models/{first}"), 204)
    refused(http.post("/neighbors", json={"model": first, "sample": "0"}), 404)
    ok(http.delete(f"/datasets/{name}"))
    refused(http.get(f"/models/{second}"), 404)


def test_after_a_kill_all_is_back_and_the_interrupted_job_finishes(tmp_path):
    with Labkin(tmp_path) as server:
        http, name = server.http, server.upload(rng.normal(size=(300, 400)))
        model = server.select(name)
        before = server.neighbors(model=model, sample="0")["neighbors"]
        path = f"/jobs/{ok(http.post('/select', json={'dataset': name, 'stability': 8}))['id']}"
        eventually(lambda: ok(http.get(path))["status"] == "running")
        server.kill()
        server.start()
        assert server.neighbors(model=model, sample="0")["neighbors"] == before
        assert ok(http.get(path, params={"wait": 100}), 200)["attempts"] == 2
        assert len(ok(http.get("/models"))["items"]) == 2


def test_corrected_metadata_leaves_no_old_index_on_disk(server, http, name):
    model = server.select(name, n_features=3, preprocess=[{"step": "center", "by": "group"}])

    def saved():
        return {path.name for path in server.data_dir.glob(f"indexes/*{model}*")}

    server.neighbors(model=model, sample="0")
    before = eventually(saved)
    ok(http.patch(f"/datasets/{name}/samples", json={"sample": "0", "metadata": {"group": 1}}))
    server.neighbors(model=model, sample="0")
    eventually(lambda: saved() and not saved() & before)
