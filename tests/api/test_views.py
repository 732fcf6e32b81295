import csv
import io

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from tests.servers import ok, refused


def two_factors(n, d, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n, 2)) * [9, 4] @ rng.normal(size=(2, d))
    return 100 + signal + rng.normal(size=(n, d))


def rows_of(response):
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.text)))


def assert_maps(found, values):
    pca = PCA(2, svd_solver="full")
    expected, points = pca.fit_transform(values), np.column_stack([found["x"], found["y"]])
    points *= np.sign((points * expected).sum(axis=0))
    np.testing.assert_allclose(points, expected, atol=2e-3 * np.abs(expected).max())
    np.testing.assert_allclose(found["explained"], pca.explained_variance_ratio_, atol=1e-3)


@pytest.mark.parametrize("shape", [(50, 6), (20, 900), (200, 300)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_the_map_is_the_pca_of_what_the_metric_compares(server, http, shape, metric):
    values = two_factors(*shape)
    name = server.upload(values)
    if metric == "correlation":
        values = values - values.mean(axis=1, keepdims=True)
    found = ok(http.get(f"/datasets/{name}/map", params={"metric": metric}))
    assert_maps(found, values if metric == "euclidean" else normalize(values))


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_change_the_map(server, http, unit):
    values = two_factors(30, 8) * unit
    assert_maps(ok(http.get(f"/datasets/{server.upload(values)}/map")), values)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize("values", [[[1, 2]], [[1], [2], [4]], [[0, 0], [0, 0]], [[3] * 200] * 2])
def test_a_table_without_two_dimensions_maps_to_a_line(server, http, values, metric):
    found = ok(http.get(f"/datasets/{server.upload(values)}/map", params={"metric": metric}))
    assert found["y"] == [0] * len(values)
    assert np.isfinite(found["x"]).all()
    assert found["explained"][1] == 0


def test_the_map_follows_appends_and_deletions(server, http):
    values = two_factors(30, 8)
    name = server.upload(values[:29], metadata=[{"dose": row} for row in range(29)])
    added = {"values": values[29:].tolist(), "sample_ids": ["=new"]}
    ok(http.post(f"/datasets/{name}/samples", json=added))
    ok(http.delete(f"/datasets/{name}/samples?sample=0"))
    found = ok(http.get(f"/datasets/{name}/map?field=dose"))
    assert found["sample_ids"] == [*map(str, range(1, 29)), "=new"]
    assert found["values"] == [*range(1, 29), None]
    assert_maps(found, values[1:])
    rows = rows_of(http.get(f"/datasets/{name}/map?field=dose&format=csv"))
    assert [float(row["x"]) for row in rows] == found["x"]
    assert (rows[0]["metadata.dose"], rows[-1]["id"]) == ("1", "'=new")


def test_a_model_shows_its_own_features_and_only_samples_that_it_takes(server, http):
    values = np.exp(two_factors(30, 12) / 50)
    name = server.upload(values)
    model = server.select(name, n_features=4, preprocess=[{"step": "log", "base": 2}])
    columns = sorted(one["index"] for one in ok(http.get(f"/models/{model}"))["features"])
    negative = {"values": [[-1] * 12], "sample_ids": ["negative"]}
    ok(http.post(f"/datasets/{name}/samples", json=negative))
    assert_maps(ok(http.get(f"/datasets/{name}/map?model=latest")), np.log2(values[:, columns]))
    found = ok(http.get(f"/datasets/{name}/profiles?model={model}&sample=7&sample=2"))
    assert found["feature_names"] == list(map(str, columns))
    np.testing.assert_allclose(found["values"], np.log2(values[[7, 2]][:, columns]), rtol=1e-5)
    assert "log" in refused(
        http.get(f"/datasets/{name}/profiles?model={model}&sample=negative"), 422
    )


def test_profiles_fill_gaps_as_the_search_does(server, http):
    name = server.upload([[1, None], [2, 10], ["<4", 20]], metadata=[{"a": 1}, {"a": 2}, {"a": 3}])
    found = ok(http.get(f"/datasets/{name}/profiles?sample=2&sample=0&sample=2"))
    assert found["values"] == [[2, 20], [1, 15], [2, 20]]
    assert found["metadata"] == [{"a": 3}, {"a": 1}, {"a": 3}]


def test_fields_count_their_values(server, http):
    records = [{"group": "a", "dose": 1}, {"group": "a", "dose": 2.5}, {"ok": True, "dose": None}]
    name = server.upload(np.eye(3), metadata=records)
    assert ok(http.get(f"/datasets/{name}/fields"))["items"] == [
        {"name": "group", "n_values": 1, "numeric": False},
        {"name": "dose", "n_values": 2, "numeric": True},
        {"name": "ok", "n_values": 1, "numeric": False},
    ]


def test_findings_are_one_table(server, http):
    values = two_factors(60, 30)
    values[1], values[2] = values[0], values[2] + 500
    name = server.upload(values)
    job = ok(http.post("/checks?wait=100", json={"dataset": name}), 200)
    rows = rows_of(http.get(f"/checks/{job['id']}/findings?format=csv"))
    assert len(rows) == sum(job["result"]["counts"].values())
    assert (rows[0]["finding"], rows[0]["id"], rows[0]["neighbor"]) == ("duplicate", "0", "1")
    assert (rows[1]["finding"], rows[1]["id"]) == ("outlier", "2")
    other = ok(http.post("/select?wait=100", json={"dataset": name}), 200)
    assert "no check" in refused(http.get(f"/checks/{other['id']}/findings"), 404)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("map?field=grup", 422, "'group'"),
        ("map?model=latest", 404, "no model"),
        ("map?metric=ul", 422, "`metric`"),
        ("profiles", 422, "`sample` is required"),
        ("profiles?sample=nobody", 404, "'nobody'"),
        ("profiles?" + "sample=0&" * 21, 422, "at most 20"),
    ],
)
def test_a_bad_request_names_its_cause(server, http, path, status, cause):
    name = server.upload(np.eye(2), metadata=[{"group": 1}, {"group": 2}])
    assert cause in refused(http.get(f"/datasets/{name}/{path}"), status)


def test_views_need_a_key_that_may_see_the_dataset(server, http):
    name = server.upload(np.eye(3))
    job = ok(http.post("/checks?wait=100", json={"dataset": name}), 200)["id"]
    paths = [f"/datasets/{name}/{view}" for view in ("fields", "map", "profiles?sample=0")]

    def statuses(key):
        with server.client(key) as client:
            return {client.get(path).status_code for path in [*paths, f"/checks/{job}/findings"]}

    def reader(dataset):
        return ok(
            http.post("/keys", json={"name": dataset, "scope": "read", "datasets": [dataset]})
        )["key"]

    assert statuses(None) == {401}
    assert statuses(reader(f"not-{name}")) == {403}
    assert statuses(reader(name)) == {200}
