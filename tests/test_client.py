import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import labkin
from labkin import errors
from labkin.api.neighbors import NeighborsQuery
from labkin.client import options, replies, transport
from labkin.service.checks import Check
from labkin.service.classify import ClassQuery
from labkin.service.models import Selection
from labkin.tables.options import ReadOptions
from tests.servers import KEY, free_port

GROUPS = np.arange(30) % 3
VALUES = np.random.default_rng(0).normal(size=(30, 8)) + 10 * np.eye(3, 8)[GROUPS]
IDS, NAMES = [f"s{row}" for row in range(30)], [f"g{column}" for column in range(8)]
FRAME = pd.DataFrame(VALUES, IDS, NAMES).assign(group=np.array(list("abc"))[GROUPS])


@pytest.fixture(scope="module")
def client(server):
    with labkin.Client(server.url, KEY) as connected:
        yield connected


@pytest.fixture
def name():
    return f"{uuid4().hex[:8]} ?#%2F&+é.."


@pytest.fixture(scope="module")
def stored(client):
    return client.upload(uuid4().hex, FRAME)["name"]


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(transport, "sleep", slept.append)
    return slept


@contextmanager
def relay(server, *faults):
    """Passes requests to the server, after a fault each: a status, or "drop" for a lost reply."""
    seen, faults = [], list(faults)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append((self.command, self.path, self.headers))
            fault = faults.pop(0) if faults else None
            if isinstance(fault, int):
                status, headers, content = fault, {"Retry-After": "7"}, b""
            else:
                headers = self.headers.items()
                reply = server.http.request(self.command, self.path, content=body, headers=headers)
                status, headers, content = reply.status_code, reply.headers, reply.content
            if fault != "drop":
                self.send_response_only(status)
                for header in {"Content-Type", "Retry-After"} & set(map(str.title, headers)):
                    self.send_header(header, headers[header])
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            with labkin.Client(f"http://127.0.0.1:{proxy.server_port}", KEY) as client:
                yield client, seen
        finally:
            proxy.shutdown()


def nearest(q, k):
    return [IDS[row] for row in np.argsort(np.linalg.norm(VALUES - q, axis=1))[:k]]


def ids(found):
    return [neighbor["id"] for neighbor in found["neighbors"]]


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        np.asfortranarray(VALUES),
        VALUES.tolist(),
        list(VALUES),
        {"values": VALUES},
        sparse.csr_array(VALUES),
        pd.DataFrame(VALUES),
        FRAME,
        pl.from_pandas(FRAME.reset_index(names="id")),
        labkin.Table(VALUES, IDS, NAMES, [{}] * 30),
        FRAME.to_csv().encode(),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_table_arrives_exactly(client, name, data):
    assert client.upload(name, data)["name"] == name
    assert np.array_equal(client.table(name).values, VALUES)


def test_a_frame_keeps_its_labels_and_takes_reading_options(client, name):
    columns = {
        "dose": [1, 2],
        "a": ["<0.5", 2.0],
        "b": [np.nan, 4],
        "c": [5, 6],
        "site": ["x", None],
    }
    client.upload(name, pd.DataFrame(columns, ["007", "S 2"]), metadata_columns=["dose"])
    first, second = client.samples(name, values=True)
    assert first == {"id": "007", "metadata": {"dose": 1, "site": "x"}, "values": ["<0.5", None, 5]}
    assert (second["id"], second["values"]) == ("S 2", [2, 4, 6])


@pytest.mark.parametrize("index_name", [None, "height"])
def test_a_numeric_index_holds_ids_and_not_values(client, index_name):
    seen = client.preview(pd.DataFrame(VALUES[:3], pd.Index([17, 5, 120], name=index_name)))
    assert (seen["sample_ids"], seen["n_features"]) == (["17", "5", "120"], 8)


def test_gaps_stay_missing_and_infinity_is_refused(client, name):
    client.upload(name, np.ma.masked_equal([[1, 9], [3, 4]], 9))
    client.append(name, [[np.nan, 5.0], [pd.NA, 6.0]])
    rows = [sample["values"] for sample in client.samples(name, values=True)]
    assert rows == [[1, None], [3, 4], [None, 5], [None, 6]]
    for data in ([[np.inf, 1.0]], {"values": np.array([[1, -np.inf]])}, np.array([[np.inf, 1]])):
        with pytest.raises(errors.InvalidInput, match="inf"):
            client.append(name, data)
    with pytest.raises(errors.InvalidInput, match="'radius' is NaN"):
        client.neighbors(name, [1, 2], radius=np.nan)


def test_a_table_without_labels_is_appended_by_position(client, name, tmp_path):
    np.save(tmp_path / "bare.npy", VALUES[:2])
    client.upload(name, {"values": VALUES[2:], "feature_names": NAMES})
    assert client.append(name, labkin.read_table(tmp_path / "bare.npy"))["sample_ids"] == [
        "28",
        "29",
    ]


def test_a_file_is_streamed_with_progress_and_joined(client, tmp_path):
    wide, steps = pd.DataFrame(np.tile(VALUES, 300), IDS).add_prefix("g"), []
    wide.to_csv(path := tmp_path / f"{uuid4().hex}.csv")
    client.preview(path, progress=lambda *step: steps.append(step))
    assert steps == [(1 << 20, path.stat().st_size), (path.stat().st_size,) * 2]
    made = client.upload(None, str(path), metadata=FRAME[["group"]].rename_axis("sample"))
    assert made["name"] == path.stem
    assert next(client.samples(path.stem, "s4"))["metadata"] == {"group": "b"}


def test_a_folder_is_read_as_a_triplet(client, name, tmp_path):
    matrix = "%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 1 5\n3 2 7\n"
    (tmp_path / "matrix.mtx").write_text(matrix)
    (tmp_path / "barcodes.tsv").write_text("AAAC-1\nAAAG-1\n")
    (tmp_path / "genes.tsv").write_text("E1\tA\nE2\tB\nE3\tC\n")
    client.upload(name, tmp_path)
    table = client.table(name)
    assert table.sample_ids == ["AAAC-1", "AAAG-1"]
    assert table.values.tolist() == [[5, 0, 0], [0, 0, 7]]


@pytest.mark.parametrize(
    "q",
    [
        VALUES[3],
        VALUES[3].tolist(),
        ",".join(map(str, VALUES[3].tolist())),
        dict(zip(NAMES, VALUES[3], strict=True)),
        pd.Series(VALUES[3], NAMES)[::-1],
        pd.Series(VALUES[3]),
        pl.Series(VALUES[3]),
    ],
    ids=lambda q: type(q).__name__,
)
def test_every_kind_of_query_finds_the_same(client, stored, q):
    assert ids(client.neighbors(stored, q, k=np.int64(5))) == nearest(VALUES[3], 5)


def test_options_reach_a_binary_query(server, stored):
    scope = {"k": 30, "filter": {"group": "b"}, "features": NAMES[:2], "explain": True}
    with relay(server) as (client, seen):
        found = client.neighbors(stored, VALUES[0], **scope)
        long = client.neighbors(stored, VALUES[0], filter={"group": {"in": ["b"] * 20_000}})
    assert [request[2]["Content-Type"] for request in seen] == [
        "application/x-npy",
        "application/json",
    ]
    assert (sorted(ids(found)), found["features_used"]) == (sorted(IDS[1::3]), 2)
    assert found["explain"]
    assert sorted(ids(long)) == sorted(IDS[1::3])


@pytest.mark.parametrize("queries", [VALUES[:3], VALUES[:3].tolist(), FRAME[:3][NAMES[::-1]]])
def test_a_batch_answers_each_query(client, stored, queries):
    results = client.neighbors_batch(stored, queries, k=4)["results"]
    assert list(map(ids, results)) == [nearest(q, 4) for q in VALUES[:3]]


def test_lists_are_paged_to_their_end(client, stored):
    assert [one["id"] for one in client.pages(f"/datasets/{stored}/samples", limit=7)] == IDS


def test_every_route_has_a_method(server, name, tmp_path):
    with relay(server) as (client, seen):
        assert client.is_alive()
        assert client.is_ready()
        assert "labkin_" in client.metrics()
        assert client.preview(FRAME)["n_features"] == 8
        client.upload(name, FRAME[:20])
        assert client.append(name, FRAME[19:], "replace")["added"] == 10
        assert name in [one["name"] for one in client.datasets()]
        assert client.update_dataset(name, metric="cosine")["metric"] == "cosine"
        assert [one["name"] for one in client.features(name)] == NAMES
        client.join_metadata(name, pd.DataFrame({"id": IDS, "site": "x"}))
        client.correct_metadata(name, "s1", {"site": "y"})
        assert [one["id"] for one in client.samples(name, filter={"site": "y"})] == ["s1"]
        assert [one["name"] for one in client.metadata_fields(name)] == ["group", "site"]

        watched = []
        model = client.select(name, n_features=3, preprocess=["center"], progress=watched.append)
        assert [job["model"] for job in (watched[-1], *client.jobs(name))] == [model["id"]] * 2
        with pytest.raises(errors.Conflict, match="already"):
            client.cancel(client.job(watched[-1]["id"])["id"])
        assert client.set_alias(name, "in use?")["model"] == next(client.models(name))["id"]
        chosen = VALUES[:, [feature["index"] for feature in model["features"]]]
        assert np.shape(client.transform("in use?", VALUES, dataset=name)["values"]) == chosen.shape
        client.delete_alias(name, "in use?")
        client.delete_model(model["id"])
        assert list(client.models(name)) == []

        assert ids(client.neighbors(name, VALUES[2], k=1)) == ["s2"]
        assert client.neighbors_batch(name, FRAME[:1])["results"][0]["query"] == "s0"
        assert client.classify(name, VALUES[2], label="group", expected="a")["verdict"] == "fail"
        report = client.check(name, label="group")
        assert report["labels"]["follow_data"]
        assert len(client.findings(next(client.jobs(name))["id"])) == sum(report["counts"].values())
        assert client.sample_map(name, field="group")["values"] == list(FRAME["group"])
        assert client.profiles(name, "s2")["values"] == [VALUES[2].tolist()]

        with labkin.Client(server.url, client.create_key(name, "read", [name])["key"]) as reader:
            assert [one["name"] for one in reader.datasets()] == [name]
            with pytest.raises(errors.Forbidden):
                reader.delete_dataset(name)
        client.revoke_key(name)
        assert next(key for key in client.api_keys() if key["name"] == name)["revoked_at"]
        webhook = client.create_webhook(f"{server.url}/health")
        assert webhook["id"] in [one["id"] for one in client.webhooks()]
        client.delete_webhook(webhook["id"])

        client.delete_samples(name, "s0")
        assert client.dataset(name)["n_samples"] == 29
        client.export(name, tmp_path / "b.json", filter={"group": "b"})
        assert labkin.read_table(tmp_path / "b.json").sample_ids == IDS[1::3]
        assert list(client.audit(name))[-1]["action"] == "dataset.create"
        client.delete_dataset(name)
    called = {f"{method.lower()} {path.partition('?')[0]}" for method, path, _ in seen}
    routes = server.http.get("/openapi.json").json()["paths"]
    patterns = [
        f"{verb} {re.sub(r'{.*?}', '[^/]+', path)}" for path in routes for verb in routes[path]
    ]
    unused = [one for one in patterns if not any(re.fullmatch(one, call) for call in called)]
    assert unused == ["get /neighbors"]


@pytest.mark.parametrize(
    ("keywords", "model", "arguments"),
    [
        (options.ReadingAnyFormat, ReadOptions, ""),
        (options.Selection, Selection, "dataset"),
        (options.Check, Check, "dataset"),
        (options.Search, NeighborsQuery, "dataset q sample metadata format"),
        (options.ClassSearch, ClassQuery, "dataset q sample metadata label direction"),
    ],
)
def test_the_keywords_are_the_servers(keywords, model, arguments):
    assert {*keywords.__annotations__, *arguments.split()} == set(model.model_fields)


def test_the_reply_types_have_the_servers_fields(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    typed = {name: getattr(replies, name) for name in schemas if hasattr(replies, name)}
    assert typed.keys() >= {"Dataset", "Job", "Model", "Neighbors", "Classified", "Report"}
    lacking = {
        name: absent
        for name, kind in typed.items()
        if (absent := set(schemas[name].get("required", ())) - set(kind.__annotations__))
    }
    assert lacking == {}


def test_problems_are_raised_as_their_kind(server, client, stored, name, tmp_path):
    with pytest.raises(errors.NotFound, match="no-such"):
        client.dataset("no-such")
    with pytest.raises(errors.InvalidInput, match="7"):
        client.neighbors(stored, VALUES[0, :7])
    with pytest.raises(errors.Conflict, match=stored):
        client.upload(stored, VALUES)
    with labkin.Client(server.url, "wrong") as stranger, pytest.raises(errors.Unauthorized):
        stranger.dataset(stored)
    with pytest.raises(errors.InvalidInput, match=r"absent\.csv"):
        client.upload(name, tmp_path / "absent.csv")
    with pytest.raises(errors.InvalidInput, match="is not a table"):
        client.upload(name, 7)
    with pytest.raises(errors.NotFound):
        client.export("no-such", tmp_path / "out.csv")
    with pytest.raises(errors.InvalidInput, match="not a regular file"):
        client.export(stored, tmp_path)
    assert list(tmp_path.iterdir()) == []
    client.upload(name, np.ones((5, 4)))
    with pytest.raises(errors.InvalidInput) as failure:
        client.select(name)
    assert failure.value.extra["job"]["status"] == "failed"


@pytest.mark.parametrize("alias", ["..", ".", "", "../../x"])
def test_a_name_cannot_lead_to_another_route(client, stored, alias):
    with pytest.raises(errors.InvalidInput, match="cannot be a name"):
        client.delete_alias(stored, alias)
    assert client.dataset(stored)["n_samples"] == 30


def test_no_ids_never_means_all(client, stored):
    with pytest.raises(errors.InvalidInput, match="empty"):
        client.table(stored, [])


def test_a_retried_write_happens_once(server, client, name, pauses):
    client.upload(name, VALUES)
    with relay(server, 429, "drop", 503, "drop") as (flaky, seen):
        assert flaky.append(name, VALUES[:1])["n_samples"] == 31
    assert client.dataset(name)["n_samples"] == 31
    assert len({headers["Idempotency-Key"] for *_, headers in seen}) == 1
    assert pauses == [7, 0.5, 7, 2]


def test_a_form_is_sent_again_whole(server, name, pauses):
    with relay(server, "drop") as (flaky, seen):
        made = flaky.upload(name, FRAME[NAMES], metadata=b"id,site\ns0,x\ns1,y\n")
    assert (made["n_samples"], len(seen)) == (30, 2)


def test_a_given_idempotency_key_spans_calls(client, name):
    client.upload(name, VALUES)
    sizes = [client.append(name, VALUES[:1], idempotency_key=name)["n_samples"] for _ in "12"]
    assert sizes == [31, 31]


def test_retries_end(server, stored, pauses):
    with relay(server, *[429] * 5, 500) as (flaky, seen):
        with pytest.raises(errors.Busy):
            flaky.dataset(stored)
        with pytest.raises(labkin.LabkinError, match="500"):
            flaky.dataset(stored)
    assert len(seen) == 6


def test_a_lost_secret_is_reported(server, name, pauses):
    with relay(server, "drop") as (flaky, _), pytest.raises(errors.Conflict, match="was lost"):
        flaky.create_key(name)


def test_an_absent_server_is_reported_at_once(pauses):
    url = f"http://127.0.0.1:{free_port()}"
    with labkin.Client(url, KEY) as client:
        assert not client.is_ready()
        with pytest.raises(errors.Unavailable, match=f"{url}.*labkin serve"):
            client.dataset("any")
    assert pauses == []


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("http://127.0.0.1:9", True),
        ("http://localhost:9", True),
        ("http://[::1]:9", True),
        ("http://lab.example", False),
        ("http://127.0.0.1.lab.example", False),
        ("http://127.0.0.1@lab.example", False),
    ],
)
def test_the_generated_key_is_only_for_loopback(monkeypatch, tmp_path, url, is_sent):
    (tmp_path / "admin.key").write_text("generated\n")
    monkeypatch.setenv("LABKIN_DATA_DIR", str(tmp_path))
    monkeypatch.delenv("LABKIN_API_KEY", raising=False)
    with labkin.Client(url) as client:  # which makes no connection yet
        header = client._transport._http.headers.get("Authorization")
    assert header == ("Bearer generated" if is_sent else None)


def test_the_environment_gives_the_defaults_but_no_proxy(server, stored, monkeypatch):
    monkeypatch.setenv("LABKIN_URL", f"{server.url}/")
    monkeypatch.setenv("LABKIN_API_KEY", KEY)
    with relay(server) as (proxy, seen):
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        with labkin.Client() as client:
            assert client.dataset(stored)["n_samples"] == 30
    assert seen == []


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://lab.example", "http://", "http://a:b"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(errors.InvalidInput, match="must look like"):
        labkin.Client(url, KEY)
