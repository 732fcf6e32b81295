import numpy as np
import pytest

from labkin.api.checks import CheckJob
from tests.servers import ok, refused


@pytest.fixture(scope="module")
def dataset(server):
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(0, 3, (3, 40)), (30, 1)) + rng.normal(size=(90, 40))
    values[3] = values[0]
    values[10] = rng.normal(0, 9, 40)
    cells = values.tolist()
    cells[20][5] = None
    metadata = [{"kind": "abc"[row % 3], "day": row // 30, "site": "x"} for row in range(90)]
    metadata[30]["kind"] = "b"
    metadata[10]["kind"] = None
    return server.upload(cells, metadata=metadata)


def report(http, **request):
    job = ok(http.post("/checks?wait=100", json=request), 200)
    assert CheckJob.model_validate(job).model_dump(mode="json") == job
    return job["result"]


def test_the_report_names_each_fault(http, dataset):
    found = report(http, dataset=dataset, label="kind", batch="day")
    assert [pair["ids"] for pair in found["duplicates"]] == [["0", "3"]]
    assert found["outliers"][0]["id"] == "10"
    assert [(one["id"], one["suggested"]) for one in found["label_conflicts"]] == [("30", "a")]
    assert found["batch_effect"]["level"] == "none"
    assert found["identity"]["true_claims"]["total"] == 89


def test_a_model_gives_its_features_and_its_metric(server, http, dataset):
    model = server.select(dataset, n_features=12, metric="cosine")
    found = report(http, dataset=dataset, model="latest")
    assert (found["model"], found["n_features"], found["metric"]) == (model, 12, "cosine")
    [nearest] = server.neighbors(model=model, sample=found["outliers"][0]["id"], k=1)["neighbors"]
    assert found["outliers"][0]["distance"] == pytest.approx(nearest["distance"])


def test_the_stored_metric_and_only_live_samples_count(server, http):
    name = server.upload([[1, 2], [2, 4], [5, 1], [3, 6]])
    ok(http.patch(f"/datasets/{name}", json={"metric": "cosine"}))
    ok(http.delete(f"/datasets/{name}/samples", params={"sample": "3"}))
    found = report(http, dataset=name)
    assert (found["n_samples"], [pair["ids"] for pair in found["duplicates"]]) == (3, [["0", "1"]])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"label": "kin"}, "Did you mean 'kind'"), ({"batch": "site"}, "fewer than two values")],
)
def test_bad_fields_queue_no_job(http, dataset, fields, cause):
    before = ok(http.get("/jobs", params={"dataset": dataset}))
    assert cause in refused(http.post("/checks", json={"dataset": dataset} | fields), 422)
    assert ok(http.get("/jobs", params={"dataset": dataset})) == before
