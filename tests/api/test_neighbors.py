import csv
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labkin.service.neighbors import Searcher
from labkin.service.queries import One
from labkin.service.uploads import SMALL_BYTES
from tests.local import numbered
from tests.servers import ok, refused

rng = np.random.default_rng(3)
X = rng.normal(size=(60, 12)) * rng.lognormal(size=12)
Q = rng.normal(size=(5, 12))
NAMES = [f"m/z:{j}" for j in range(12)]
PLATES = np.arange(60) % 4


@pytest.fixture(scope="module")
def name(server):
    metadata = [{"plate": int(plate)} for plate in PLATES]
    return server.upload(X, feature_names=NAMES, metadata=metadata)


def rows(reply):
    return [int(one["id"]) for one in reply["neighbors"]]


def brute(q, values=X, metric="euclidean", **options):
    return np.argsort(cdist([q], values, metric, **options)[0], kind="stable").tolist()


@pytest.mark.parametrize("direction", ["nearest", "farthest"])
@pytest.mark.parametrize(
    ("metric", "scipy_name", "options"),
    [
        ("euclidean", "euclidean", {}),
        ("manhattan", "cityblock", {}),
        ("chebyshev", "chebyshev", {}),
        ("minkowski", "minkowski", {"p": 3}),
        ("cosine", "cosine", {}),
        ("correlation", "correlation", {}),
    ],
)
def test_answers_agree_with_scipy(server, name, direction, metric, scipy_name, options):
    reply = server.neighbors(
        dataset=name, q=Q[0].tolist(), metric=metric, direction=direction, **options
    )
    order = brute(Q[0], metric=scipy_name, **options)
    assert rows(reply) == (order if direction == "nearest" else order[::-1])[:10]
    distances = cdist(Q[:1], X[rows(reply)], scipy_name, **options)[0]
    assert [one["distance"] for one in reply["neighbors"]] == pytest.approx(distances, rel=1e-12)
    assert (reply["metric"], reply["exact"], reply["features_used"]) == (metric, True, 12)


def test_every_form_of_a_query_gives_one_answer(http, name):
    q, file = Q[1].tolist(), io.BytesIO()
    np.save(file, Q[1])
    named = dict(reversed(list(zip(NAMES, q, strict=True))))
    params = {"dataset": name}
    responses = [
        http.get("/neighbors", params=params | {"q": ",".join(map(str, q))}),
        http.get(
            "/neighbors", params=params | {"q": ",".join(f"{k}:{v}" for k, v in named.items())}
        ),
        http.post("/neighbors", json=params | {"q": named}),
        http.post("/neighbors", params=params, content=json.dumps({"q": q})),
        http.post(
            "/neighbors",
            params=params,
            content=file.getvalue(),
            headers={"Content-Type": "application/x-npy"},
        ),
    ]
    assert [rows(ok(response)) for response in responses] == [brute(q)[:10]] * 5


def test_json_may_start_with_a_byte_order_mark(server, http):
    url = {"dataset": server.upload([[1], [5]])}
    one = http.post("/neighbors", params=url, content='{"q": [4]}'.encode("utf-8-sig"))
    many = http.post(
        "/neighbors/batch", params=url, content='{"queries": [[4]]}'.encode("utf-8-sig")
    )
    assert ok(one)["neighbors"] == ok(many)["results"][0]["neighbors"]
    assert ok(one)["neighbors"][0]["id"] == "1"


def test_samples_are_left_out_by_id_not_by_rank(server, http, name):
    twins = server.upload([[1, 1], [1, 1], [5, 5]])
    found = server.neighbors(dataset=twins, sample="1")["neighbors"]
    assert [(one["id"], one["distance"] == 0) for one in found] == [("0", True), ("2", False)]
    reply = ok(http.get("/neighbors", params={"dataset": name, "sample": ["3", "8"], "k": 100}))
    assert rows(reply) == [row for row in brute(X[[3, 8]].mean(axis=0)) if row not in (3, 8)]


def test_filters_apply_before_the_search(server, http, name):
    order = [row for row in brute(X[5]) if row != 5]
    params = {"dataset": name, "sample": "5", "filter": '{"plate": {"in": [0, 3]}}'}
    assert (
        rows(ok(http.get("/neighbors", params=params)))
        == [r for r in order if PLATES[r] in (0, 3)][:10]
    )
    unlike = [row for row in order if PLATES[row] != 1]
    assert rows(server.neighbors(dataset=name, sample="5", exclude_same="plate")) == unlike[:10]
    by_values = {"q": X[5].tolist(), "metadata": {"plate": 1}}
    best_of_each = list({PLATES[row]: row for row in reversed(unlike)}.values())
    grouped = server.neighbors(dataset=name, exclude_same="plate", group_by="plate", **by_values)
    assert rows(grouped) == sorted(best_of_each, key=order.index)
    assert rows(server.neighbors(dataset=name, sample="5", filter={"plate": 9})) == []


def test_two_unknown_values_are_not_the_same(server, http):
    donors = [{"donor": None}, {}, {"donor": "a"}, {"donor": "a"}]
    name = server.upload([[0], [1], [2], [3]], metadata=donors)
    search = {"dataset": name, "exclude_same": "donor"}
    assert rows(server.neighbors(sample="0", **search)) == [1, 2, 3]
    assert rows(server.neighbors(sample=["0", "2"], **search)) == [1]
    batch = {"queries": [[0]] * 3, "metadata": donors[:3], **search}
    results = ok(http.post("/neighbors/batch", json=batch))["results"]
    assert list(map(rows, results)) == [[0, 1, 2, 3], [0, 1, 2, 3], [0, 1]]


def test_a_number_and_its_spelling_are_one_group_and_one_class(server, http):
    lots = [{"lot": lot} for lot in (7, "7", "x", None, "007")]
    search = {"dataset": server.upload([[1], [2], [3], [4], [5]], metadata=lots), "q": [0]}
    assert rows(server.neighbors(group_by="lot", **search)) == [0, 2]
    for own, others in (7, [2, 3]), ("7", [2, 3]), ("y", [0, 1, 2, 3, 4]):
        assert rows(server.neighbors(exclude_same="lot", metadata={"lot": own}, **search)) == others
    reply = ok(http.post("/classify", json={"label": "lot", "expected": "7", **search}))
    assert (reply["verdict"], reply["expected_distance"], reply["next_label"]) == ("pass", 1, "x")
    assert reply["share"] == reply["votes"]["7"]


def test_an_index_that_is_loading_holds_up_no_other_search(local, monkeypatch):
    local.create(numbered(5))
    query, indexes = One(dataset="serum", sample="s0"), local.server.indexes
    load, loading, go_on = indexes.load, threading.Event(), threading.Event()

    def load_slowly_at_first(*where):
        if not loading.is_set():
            loading.set()
            assert go_on.wait(30)
        return load(*where)

    monkeypatch.setattr(indexes, "load", load_slowly_at_first)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(Searcher(local.call, query).one, query)
        loading.wait(30)
        other = Searcher(local.call, query).one(query)
        go_on.set()
    assert slow.result()["neighbors"] == other["neighbors"]


def test_a_table_keeps_its_header_and_its_warnings(server, http):
    search = {"dataset": server.upload([[0, 0], [1, 2]]), "metric": "cosine", "format": "csv"}
    response = http.get("/neighbors", params=search | {"sample": "1"})
    assert response.text == "rank,id,distance,imputed\r\n"
    assert response.headers["X-Warnings"] == "undefined_distance"


def test_a_large_file_serves_as_a_batch_a_transform_and_an_append(server, http):
    file = io.BytesIO()
    many = np.tile(Q, (1_000, 1))
    np.savetxt(file, many, delimiter=",", header=",".join(NAMES), comments="")
    assert file.tell() > SMALL_BYTES
    name, body = server.upload(X, feature_names=NAMES), file.getvalue()
    reply = ok(http.post("/neighbors/batch", params={"dataset": name, "k": 1}, content=body))
    assert list(map(rows, reply["results"])) == [brute(q)[:1] for q in Q] * 1_000
    assert reply["reading"]["samples_in"] == "rows"
    reply = ok(http.post(f"/models/{server.select(name)}/transform", content=body))
    assert np.array_equal(reply["values"], many[:, list(map(NAMES.index, reply["feature_names"]))])
    assert ok(http.post(f"/datasets/{name}/samples", content=body))["added"] == 5_000


def test_a_partial_query_is_refused_omitted_or_imputed(server, http, name):
    part = dict(zip(NAMES[:8], Q[2].tolist(), strict=False))
    assert NAMES[8] in refused(http.post("/neighbors", json={"dataset": name, "q": part}), 422)
    on_eight = brute(Q[2, :8], X[:, :8])[:10]
    assert rows(server.neighbors(dataset=name, q=part, missing="omit")) == on_eight
    assert rows(server.neighbors(dataset=name, q=part, features=NAMES[:8])) == on_eight
    imputed = server.neighbors(dataset=name, q=part, missing="impute")
    assert rows(imputed) == brute([*Q[2, :8], *np.median(X, axis=0)[8:]])[:10]
    assert imputed["imputed"] == pytest.approx(1 / 3)


def test_missing_and_censored_cells_count_as_their_fill_values(server):
    cells = [
        [None, "<4", "<LOD", ">9", 0, 0, 0, 0],
        [2, 8, 6, 1, 0, 0, 0, 0],
        [4, 8, 10, 1, 0, 0, 0, 0],
    ]
    name = server.upload(cells)
    for q in cells[0], [3, 2, 3, 9, 0, 0, 0, 0]:
        best = server.neighbors(dataset=name, q=q)["neighbors"][0]
        assert (best["id"], best["distance"], best["imputed"]) == ("0", 0, 0.5)
    by_values = server.neighbors(dataset=name, q=cells[0])["neighbors"][1:]
    assert server.neighbors(dataset=name, sample="0")["neighbors"] == by_values


def test_dims_uses_the_top_priorities_and_says_so(server, name):
    reply = server.neighbors(dataset=name, q=Q[3].tolist(), dims=4, c=1.5, explain=True)
    top = np.argsort(-(X.var(axis=0) + 1.5 * abs(Q[3] - X.mean(axis=0))))[:4]
    assert rows(reply) == brute(Q[3, top], X[:, top])[:10]
    assert (reply["exact"], reply["features_used"]) == (False, 4)
    assert [one["feature"] for one in reply["explain"]["priorities"]][:4] == [NAMES[j] for j in top]
    assert reply["explain"]["share_read"] > 0


def test_undefined_distances_are_left_out_and_counted(server):
    reply = server.neighbors(dataset=server.upload([[0, 0], [1, 2]]), q=[1, 1], metric="cosine")
    assert (rows(reply), reply["undefined"]) == ([1], 1)


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({}, 422, "either"),
        ({"q": [1] * 12, "sample": "1"}, 422, "either"),
        ({"q": [1, 2]}, 422, "12 features"),
        ({"q": [1] * 11 + ["word"]}, 422, "word"),
        ({"q": [1] * 11 + ["inf"]}, 422, "m/z:11"),
        ({"q": [[1] * 12] * 12}, 422, "m/z:0"),
        ({"q": 5}, 422, "list"),
        ({"q": [None] * 7 + [1] * 5}, 422, "half"),
        ({"q": {"m/z:99": 1}}, 422, "m/z:99"),
        ({"q": [1] * 12, "metric": "correlation"}, 422, "constant"),
        ({"q": [1] * 12, "exclude_same": "plate"}, 422, "metadata"),
        ({"q": [1e308] * 12}, 422, "too large"),
        ({"sample": "1", "explain": True, "format": "csv"}, 422, "format=json"),
        ({"sample": "nobody"}, 404, "nobody"),
        ({"sample": "1", "model": "latest"}, 404, "/select"),
        ({"sample": "1", "k": 0}, 422, "`k`"),
        ({"sample": "1", "k": 10_001}, 422, "LABKIN_MAX_K"),
        ({"sample": "1", "p": 3}, 422, "no meaning"),
        ({"sample": "1", "metric": "hamming"}, 422, "hamming"),
        ({"sample": "1", "filter": {"plat": 1}}, 422, "'plate'"),
        ({"sample": "1", "filter": {"plate": {"near": 1}}}, 422, "near"),
        ({"sample": "1", "features": []}, 422, "at least one"),
        ({"sample": "1", "if_version": 2}, 409, "version 1"),
    ],
)
def test_bad_queries_name_the_cause(http, name, query, status, cause):
    assert cause in refused(http.post("/neighbors", json={"dataset": name, **query}), status)


def test_a_batch_answers_as_single_queries_do(server, http, name):
    singly = [server.neighbors(dataset=name, q=q.tolist(), k=3)["neighbors"] for q in Q]
    listed = ok(
        http.post("/neighbors/batch", json={"dataset": name, "queries": Q.tolist(), "k": 3})
    )
    assert [result["neighbors"] for result in listed["results"]] == singly
    lines = [["sample", *NAMES[::-1]], *([f"q{i}", *q[::-1]] for i, q in enumerate(Q.tolist()))]
    file = "\n".join(",".join(map(str, line)) for line in lines)
    response = http.post(
        "/neighbors/batch", params={"dataset": name, "k": 3, "format": "csv"}, content=file
    )
    table = list(csv.DictReader(io.StringIO(response.text)))
    assert [(row["query"], row["id"]) for row in table] == [
        (f"q{i}", one["id"]) for i, found in enumerate(singly) for one in found
    ]


def test_a_batch_that_gives_a_tables_values_beside_its_options_is_told_of_queries(http, name):
    response = http.post("/neighbors/batch", json={"dataset": name, "values": Q.tolist()})
    assert "`queries`" in refused(response, 422)


def test_each_query_of_a_batch_omits_only_its_own_features(http, name):
    queries = [{NAMES[0]: 0.5}, {NAMES[1]: 0.5, NAMES[2]: 1}]
    reply = ok(
        http.post("/neighbors/batch", json={"dataset": name, "queries": queries, "missing": "omit"})
    )
    expected = [brute([0.5], X[:, :1])[:10], brute([0.5, 1], X[:, 1:3])[:10]]
    assert [rows(result) for result in reply["results"]] == expected
