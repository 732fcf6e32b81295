from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest

from labkin.errors import Busy
from labkin.service import samples
from tests.local import numbered
from tests.servers import ok, refused


@pytest.fixture
def name(server):
    return server.upload(
        [[1, 10, 100], [2, 20, "<5"], [3, None, 300]],
        sample_ids=["A", "B", "C"],
        feature_names=["x", "y", "z"],
        metadata=[{"plate": 1}, {"plate": 1}, {"plate": 2}],
        units=["mM", "mM", "g"],
    )


def stored(http, name):
    items = ok(http.get(f"/datasets/{name}/samples?limit=10000"))["items"]
    return {item["id"]: item["values"] for item in items}


def append(http, name, ids, values, features=None, headers=None, **params):
    table = {"values": values, "sample_ids": ids} | (
        {"feature_names": features} if features else {}
    )
    return http.post(f"/datasets/{name}/samples", params=params, json=table, headers=headers)


def test_features_are_matched_by_name_and_the_append_is_searchable_at_once(server, http, name):
    reply = ok(append(http, name, ["D"], [[400, 4]], ["z", "x"]))
    assert (reply["version"], reply["added"], reply["coverage"]) == (2, 1, pytest.approx(2 / 3))
    assert [warning["code"] for warning in reply["warnings"]] == ["partial_coverage"]
    assert stored(http, name)["D"] == [4, None, 400]
    best = server.neighbors(dataset=name, q=[4, 15, 400])["neighbors"][0]
    assert (best["id"], best["distance"], best["imputed"]) == ("D", 0, pytest.approx(1 / 3))


def test_unnamed_samples_get_fresh_ids_and_match_by_position(http, name):
    path = f"/datasets/{name}/samples"
    ok(append(http, name, ["4"], [[0, 0, 0]]))
    assert ok(http.post(path, json={"values": [[7, 8, 9]]}))["sample_ids"] == ["5"]
    assert "3 features" in refused(http.post(path, json={"values": [[7, 8]]}), 422)


def test_a_known_id_conflicts_unless_replaced_or_merged(http, name):
    assert "'B'" in refused(append(http, name, ["D", "B"], [[0, 0, 0]] * 2), 409)
    assert list(stored(http, name)) == ["A", "B", "C"]
    ok(append(http, name, ["A"], [[9]], ["y"], on_conflict="replace"))
    ok(append(http, name, ["B", "C"], [[None, 7], [">9", None]], ["y", "x"], on_conflict="merge"))
    after = {"A": [None, 9, None], "B": [7, 20, "<5.0"], "C": [3, ">9.0", 300]}
    assert list(stored(http, name).items()) == list(after.items())
    assert ok(http.get(f"/datasets/{name}/samples?sample=B"))["items"][0]["metadata"] == {
        "plate": 1
    }


def test_only_a_merge_brings_new_features_by_default(server, http, name):
    assert "new_features" in refused(append(http, name, ["D"], [[1, 2]], ["x", "w"]), 422)
    ok(append(http, name, ["D"], [[1, 2]], ["x", "w"], new_features="ignore"))
    assert ok(append(http, name, ["A"], [[8]], ["w"], on_conflict="merge"))["n_features"] == 4
    assert stored(http, name)["A"] == [1, 10, 100, 8]
    assert stored(http, name)["D"] == [1, None, None, None]
    best = server.neighbors(dataset=name, q={"x": 2, "y": 20, "z": "<5", "w": 8})["neighbors"][0]
    assert (best["id"], best["distance"]) == ("B", 0)


def test_zeros_that_were_missing_at_upload_stay_so_in_appends_and_queries(server, http):
    name, table = uuid4().hex, {"values": [[0, 1, 2], [6, 5, 4], [8, 9, 7]]}
    ok(http.post("/datasets", params={"name": name, "zeros": "missing"}, json=table))
    assert server.neighbors(dataset=name, q=[0, 1, 2])["neighbors"][0]["distance"] == 0
    for params, imputed in ({}, 1 / 3), ({"zeros": "value"}, 0):
        batch = http.post("/neighbors/batch", params={"dataset": name} | params, json=table)
        assert ok(batch)["results"][0]["imputed"] == imputed
    ok(append(http, name, ["gap"], [[1, 0, 1]]))
    ok(append(http, name, ["zero"], [[1, 0, 1]], zeros="value"))
    assert list(stored(http, name).values())[3:] == [[1, None, 1], [1, 0, 1]]


def test_a_differing_unit_is_refused(http, name):
    long = b"sample,analyte,value,unit\nD,x,1,mM\nD,z,2,kg\n"
    detail = refused(http.post(f"/datasets/{name}/samples", content=long), 422)
    assert "'kg'" in detail
    assert "'g'" in detail
    ok(http.post(f"/datasets/{name}/samples", content=long.replace(b"kg", b"g")))


def test_fill_values_move_only_when_asked(server, http, name):
    def distance_to_c():
        found = server.neighbors(dataset=name, q=[3, 0, 300], filter={"plate": 2})
        return found["neighbors"][0]["distance"]

    ok(append(http, name, ["D", "E"], [[0, 1000, 0]] * 2))
    assert distance_to_c() == 15
    ok(http.patch(f"/datasets/{name}", json={"refresh_fill": True}))
    assert distance_to_c() == 510


def test_deleted_samples_vanish_at_once(server, http, name):
    path = f"/datasets/{name}/samples"
    refused(http.delete(path), 422)
    refused(http.delete(path, params={"sample": ["A", "nobody"]}), 404)
    assert ok(http.delete(path, params={"filter": '{"plate": 2}'}))["deleted"] == 1
    assert ok(http.delete(path, params={"sample": "A"}))["n_samples"] == 1
    assert [one["id"] for one in server.neighbors(dataset=name, q=[1, 10, 100])["neighbors"]] == [
        "B"
    ]
    assert "dataset instead" in refused(http.delete(path, params={"sample": "B"}), 422)


def test_an_empty_list_of_ids_does_not_widen_a_deletion(http, name):
    choice = {"sample": [], "filter": {"plate": 1}}
    assert "`sample`" in refused(
        http.request("DELETE", f"/datasets/{name}/samples", json=choice), 422
    )
    assert list(stored(http, name)) == ["A", "B", "C"]


def test_if_version_guards_a_write(http, name):
    ok(append(http, name, ["D"], [[0, 0, 0]], if_version=1))
    assert "version 2" in refused(append(http, name, ["E"], [[0, 0, 0]], if_version=1), 409)


def test_an_export_waits_for_memory_and_gives_it_back(local):
    local.create(numbered(5))
    memory = local.server.memory
    with memory.reserve(local.settings.memory_budget), pytest.raises(Busy):
        samples.export(local.call, "serum", None, None, "parquet")
    chunks = samples.export(local.call, "serum", None, None, "csv")
    assert memory.reserved == 0
    assert len(b"".join(chunks).splitlines()) == 6


def test_metadata_is_joined_and_corrected(server, http, name):
    table = b"site,id\nOslo,C\nLima,A\nRome,Z\n"
    reply = ok(http.post(f"/datasets/{name}/metadata", content=table))
    codes = {warning["code"] for warning in reply["warnings"]}
    assert codes == {"unknown_samples", "samples_without_metadata"}
    ok(http.patch(f"/datasets/{name}/samples", json={"sample": "B", "metadata": {"site": "Oslo"}}))
    found = server.neighbors(dataset=name, sample="A", filter={"site": "Oslo"})["neighbors"]
    assert [one["metadata"] for one in found] == [
        {"plate": 1, "site": "Oslo"},
        {"plate": 2, "site": "Oslo"},
    ]


def test_a_large_table_of_metadata_is_joined(server, http, name):
    table = "id,site\nC,Oslo\n" + "".join(f"Z{row},{'x' * 200}\n" for row in range(6000))
    ok(http.post(f"/datasets/{name}/metadata", content=table))
    found = server.neighbors(dataset=name, sample="A", filter={"site": "Oslo"})["neighbors"]
    assert [one["id"] for one in found] == ["C"]


def test_metadata_is_joined_at_upload(http):
    name = uuid4().hex
    parts = {
        "file": b"sample,a,b,c\nS1,1,2,3\nS2,4,5,6\n",
        "metadata": b"sample,age\nS2,61\nS1,47\n",
    }
    ok(http.post("/datasets", params={"name": name}, files=parts))
    items = ok(http.get(f"/datasets/{name}/samples?values=false"))["items"]
    assert items == [{"id": "S1", "metadata": {"age": 47}}, {"id": "S2", "metadata": {"age": 61}}]


@pytest.mark.parametrize("format", ["csv", "parquet", "table"])
def test_an_export_uploads_again_unchanged(http, name, format):
    ok(append(http, name, ["=007"], [[0.1 + 0.2, 1e-300, ">7"]]))
    exported = http.get(f"/datasets/{name}/samples", params={"format": format})
    ok(http.post("/datasets", params={"name": f"{name}-again"}, content=exported.content))
    assert stored(http, f"{name}-again") == stored(http, name)


def test_an_idempotency_key_makes_a_retry_harmless(http, name):
    def send(values):
        headers = {"Idempotency-Key": name}
        return http.post(f"/datasets/{name}/samples", json={"values": [values]}, headers=headers)

    with ThreadPoolExecutor(4) as pool:
        replies = [ok(response) for response in pool.map(send, [[5, 6, 7]] * 6)]
    assert all(reply == replies[0] for reply in replies)
    assert len(stored(http, name)) == 4
    assert "another request" in refused(send([0, 0, 0]), 422)


def test_a_retried_upload_gets_the_first_reply(http):
    request = {"params": {"name": uuid4().hex}, "headers": {"Idempotency-Key": uuid4().hex}}
    first, second = (
        ok(http.post("/datasets", files={"file": b"sample,a,b\nS,1,2\n"}, **request), 201)
        for _ in "12"
    )
    assert first == second


def test_any_run_of_writes_agrees_with_a_dictionary(server, http):
    """Long enough for compactions to land among the writes. Small integers make ties common."""
    rng = np.random.default_rng(7)
    expected = {f"s{i}": rng.integers(0, 3, 4).tolist() for i in range(30)}
    name = server.upload(list(expected.values()), sample_ids=list(expected))
    for _ in range(120):
        id, values = f"s{rng.integers(50)}", rng.integers(0, 3, 4).tolist()
        if id in expected and rng.random() < 0.25:
            ok(http.delete(f"/datasets/{name}/samples", params={"sample": id}))
            del expected[id]
        else:
            ok(append(http, name, [id], [values], on_conflict="replace"))
            expected[id] = values
        q = rng.integers(0, 3, 4)
        by_distance = sorted(expected, key=lambda id: ((q - expected[id]) ** 2).sum())
        found = server.neighbors(dataset=name, q=q.tolist(), k=8)["neighbors"]
        assert [one["id"] for one in found] == by_distance[:8]
    assert list(stored(http, name).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "/samples", {"sample": "A", "metadata": {"plate": 3}}),
        ("DELETE", "/samples?sample=A", None),
        ("PATCH", "", {"metric": "cosine"}),
    ],
)
def test_a_retried_change_takes_effect_once(http, name, method, path, body):
    request = {"json": body, "headers": {"Idempotency-Key": name}}
    replies = [ok(http.request(method, f"/datasets/{name}{path}", **request)) for _ in "12"]
    assert [reply["version"] for reply in replies] == [2, 2]
