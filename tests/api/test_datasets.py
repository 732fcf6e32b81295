import io
from urllib.parse import quote
from uuid import uuid4

import numpy as np
import pytest

from tests.servers import eventually, ok, refused

CSV = b"sample,group,a,b,c\nS1,x,1,2,3\nS2,y,4,,6\nS3,x,7,<0.5,9\n"


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.fixture
def name():
    return uuid4().hex


@pytest.mark.parametrize(
    "body",
    [
        {"content": CSV},
        {"content": CSV.replace(b",", b"\t")},
        {"files": {"file": ("table.csv", CSV)}},
        {
            "json": {
                "values": [[1, 2, 3], [4, None, 6], [7, "<0.5", 9]],
                "sample_ids": ["S1", "S2", "S3"],
                "feature_names": ["a", "b", "c"],
                "metadata": [{"group": "x"}, {"group": "y"}, {"group": "x"}],
            }
        },
    ],
)
def test_each_form_of_upload_stores_the_same_table(http, name, body):
    made = ok(http.post("/datasets", params={"name": name}, **body), 201)
    assert (made["version"], made["n_samples"], made["n_features"]) == (1, 3, 3)
    assert (made["reading"]["n_missing"], made["reading"]["n_censored"]) == (1, 1)
    page = ok(http.get(f"/datasets/{name}/samples"))
    assert page["feature_names"] == ["a", "b", "c"]
    assert page["items"] == [
        {"id": "S1", "metadata": {"group": "x"}, "values": [1, 2, 3]},
        {"id": "S2", "metadata": {"group": "y"}, "values": [4, None, 6]},
        {"id": "S3", "metadata": {"group": "x"}, "values": [7, "<0.5", 9]},
    ]


@pytest.mark.parametrize("as_form", [False, True])
def test_a_large_array_is_kept_exactly_and_indexed(http, name, as_form):
    values = np.random.default_rng(0).normal(size=(400, 500))
    body = {"files": {"file": npy(values)}} if as_form else {"content": npy(values)}
    ok(http.post("/datasets", params={"name": name}, **body), 201)
    table = ok(http.get(f"/datasets/{name}/samples?format=table"))
    assert np.array_equal(table["values"], values)
    assert table["sample_ids"][:2] == table["feature_names"][:2] == ["0", "1"]
    eventually(lambda: ok(http.get(f"/datasets/{name}"))["index"] == "ready")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"sample,a,b,c\nS1,1,2,3\nS2,4,5,6,7,8\nS3,1,2,3\n", "3"),
        (b"sample,a,b,c\nS1,1,2,3\nS2,4,oops,6\nS3,7,8,9\n", "oops"),
        (b"sample,a,b,c\nS1,1,2,3\nS2,4,inf,6\n", "infinity"),
        (b'{"values": [[1, 2], [3]]}', "2"),
        (npy(np.array([[1.0, np.inf]])), "infinity"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(http, name, content, cause):
    assert cause in refused(http.post("/datasets", params={"name": name}, content=content), 422)
    refused(http.get(f"/datasets/{name}"), 404)


def test_a_name_in_use_is_a_conflict_until_it_is_deleted(http, name):
    ok(http.post("/datasets", params={"name": name}, content=CSV))
    assert name in refused(http.post("/datasets", params={"name": name}, content=CSV), 409)
    ok(http.delete(f"/datasets/{name}"), 204)
    refused(http.get("/neighbors", params={"dataset": name, "sample": "S1"}), 404)
    ok(http.post("/datasets", params={"name": name}, json={"values": [[5], [6]]}))
    found = ok(http.get("/neighbors", params={"dataset": name, "q": "5"}))
    assert [one["id"] for one in found["neighbors"]] == ["0", "1"]


def test_the_file_names_the_dataset_by_default(http, name):
    assert ok(http.post("/datasets", files={"file": (f"{name}.csv", CSV)}))["name"] == name
    assert "`name`" in refused(http.post("/datasets", content=CSV), 422)


def test_a_preview_stores_nothing(http):
    before = ok(http.get("/datasets?limit=10000"))["items"]
    preview = ok(
        http.post("/datasets/preview?metadata_columns=a&metadata_columns=group", content=CSV)
    )
    assert preview["feature_names"] == ["b", "c"]
    assert preview["values"][2] == ["<0.5", 9]
    assert len(ok(http.get("/datasets?limit=10000"))["items"]) == len(before)


def test_pages_cover_the_list_once(server, http):
    names = {server.upload([[1]]) for _ in range(3)}
    seen, cursor = [], {}
    while True:
        page = ok(http.get("/datasets", params={"limit": 2, **cursor}))
        seen += [item["name"] for item in page["items"]]
        if page["next"] is None:
            break
        cursor = {"cursor": page["next"]}
    assert names <= set(seen)
    assert seen == sorted(set(seen))


@pytest.mark.parametrize("path", ["/jobs", "/models", "/keys", "/audit", "/webhooks"])
def test_a_page_number_is_no_cursor(http, path):
    assert "`next`" in refused(http.get(path, params={"cursor": "2"}), 422)


def test_a_stored_metric_is_the_default(server, http):
    name = server.upload([[0, 0], [3, 4]])
    assert ok(http.patch(f"/datasets/{name}", json={"metric": "manhattan"}))["version"] == 2
    assert server.neighbors(dataset=name, sample="0")["neighbors"][0]["distance"] == 7
    assert (
        server.neighbors(dataset=name, sample="0", metric="euclidean")["neighbors"][0]["distance"]
        == 5
    )


@pytest.mark.parametrize("name", ["../escape", "a/b", "..", "line\nbreak", "nul\0", "x" * 201])
def test_a_name_that_cannot_stand_in_a_path_is_refused(http, name):
    assert "cannot be a name" in refused(
        http.post("/datasets", params={"name": name}, content=CSV), 422
    )


def test_hostile_names_and_ids_stay_text(server, http):
    name = f"<b>'\"; DROP TABLE datasets; -- ..\\%41?#{uuid4().hex}"
    ids = ["../../etc/passwd", "=1+1", 'a"b\nc', "<script>", "007", " 7 "]
    table = {"values": np.eye(6).tolist(), "sample_ids": ids, "feature_names": ids}
    ok(
        http.post(
            "/datasets",
            params={"name": name},
            json=table | {"metadata": [{"=x": id} for id in ids]},
        )
    )
    assert ok(http.get(f"/datasets/{quote(name, safe='')}"))["name"] == name
    for id in ids:
        found = ok(http.get("/neighbors", params={"dataset": name, "sample": id}))
        assert [one["id"] for one in found["neighbors"]] == [other for other in ids if other != id]
    text = http.get("/neighbors", params={"dataset": name, "sample": "007", "format": "csv"}).text
    assert "=1+1" in text
    assert ",=" not in text
    assert not [
        path for path in server.data_dir.rglob("*") if "DROP" in path.name or "passwd" in path.name
    ]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/datasets"),
        ("POST", "/datasets"),
        ("GET", "/datasets/x"),
        ("GET", "/neighbors"),
        ("POST", "/neighbors"),
        ("GET", "/jobs/x"),
    ],
)
def test_an_unknown_parameter_is_refused(http, method, path):
    assert "'colour'" in refused(http.request(method, f"{path}?colour=red"), 422)


def test_an_unknown_route_is_a_problem_document(http):
    refused(http.get("/nothing"), 404)
    refused(http.put("/datasets"), 405)


def test_a_retried_deletion_spares_a_new_dataset_of_that_name(http, name):
    headers = {"Idempotency-Key": name}
    for _ in "12":
        ok(http.post("/datasets", params={"name": name}, content=CSV), 201)
        ok(http.delete(f"/datasets/{name}", headers=headers), 204)
    ok(http.get(f"/datasets/{name}"))
    assert "another request" in refused(http.delete(f"/datasets/{name}x", headers=headers), 422)


def test_a_file_of_another_name_is_no_retry(http, name):
    headers = {"Idempotency-Key": name}
    ok(http.post("/datasets", files={"file": (f"{name}.csv", CSV)}, headers=headers), 201)
    refused(http.post("/datasets", files={"file": (f"{name}x.csv", CSV)}, headers=headers), 422)


def test_a_form_that_was_cut_short_stores_nothing(http, name):
    parts = {"file": CSV, "metadata": b"sample,age\nS1,61\nS2,47\n"}
    whole = http.build_request("POST", f"/datasets?name={name}", files=parts)
    cut, kind = whole.read().partition(b"S2,47")[0], whole.headers["content-type"]
    reply = http.post(whole.url, content=cut, headers={"content-type": kind})
    assert "closing boundary" in refused(reply, 422)
    refused(http.get(f"/datasets/{name}"), 404)
