import io

import numpy as np
import pytest

from labkin import Index
from labkin.api.classify import Classified
from tests.servers import ok, refused

LABELS = ["a", "b", 7] * 20
CENTERS = np.random.default_rng(0).normal(0, 5, (3, 30))
VALUES = np.tile(CENTERS, (20, 1)) + np.random.default_rng(1).normal(size=(60, 30))


@pytest.fixture(scope="module")
def dataset(server):
    return server.upload(VALUES, metadata=[{"kind": label} for label in LABELS])


@pytest.fixture
def classify(http, dataset):
    return lambda **query: http.post(
        "/classify", json={"dataset": dataset, "label": "kind"} | query
    )


def test_the_reply_is_what_the_index_gives(classify):
    reply = ok(classify(sample="2", k=25, against=True, expected="7"))
    own = Index(VALUES).classify(sample=2, label=LABELS, k=25, against=True, expected=7)
    assert reply.keys() == Classified.model_validate(reply).model_dump().keys() - {"explain"}
    assert (reply["label"], reply["share"], reply["verdict"]) == (7, own.share, "pass")
    assert reply["votes"] == {str(label): share for label, share in own.votes.items()}
    assert {name: reply[name] for name in own.identity._fields} == own.identity._asdict()
    assert [one["id"] for one in reply["neighbors"]] == list(map(str, own.nearest.hits.rows))


def test_an_array_body_and_a_model(server, http, dataset):
    model = server.select(dataset, n_features=10)
    np.save(body := io.BytesIO(), CENTERS[1])
    url = {"model": model, "label": "kind", "expected": "a"}
    npy = {"content-type": "application/x-npy"}
    reply = ok(http.post("/classify", params=url, content=body.getvalue(), headers=npy))
    assert (reply["label"], reply["verdict"], reply["features_used"]) == ("b", "fail", 10)


def test_no_verdict_unless_asked_and_no_label_without_neighbors(classify):
    reply = ok(classify(sample="0", radius=0.001))
    assert (reply["label"], reply["share"], reply["votes"]) == (None, 0, {})
    assert "verdict" not in reply


def test_a_read_key_may_classify(server, http, dataset):
    key = ok(http.post("/keys", json={"name": "classifier", "scope": "read"}))["key"]
    with server.client(key) as reader:
        query = {"dataset": dataset, "label": "kind", "sample": "0"}
        assert ok(reader.post("/classify", json=query))["label"] == "a"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"label": "kinds"}, "Did you mean 'kind'"),
        ({"expected": "c"}, "no class 'c'"),
        ({"max_distance": 1}, "give `expected`"),
        ({"expected": "a", "max_distance": -1}, "at least 0"),
        ({"direction": "farthest"}, "direction"),
    ],
)
def test_bad_questions_are_refused(classify, query, cause):
    assert cause in refused(classify(sample="0", **query), 422)


def test_the_first_query_already_knows_a_close_match(server):
    name = server.upload(VALUES)
    far = server.neighbors(dataset=name, q=[20.0] * 30, metric="manhattan")
    near = server.neighbors(dataset=name, q=(VALUES[0] + 0.01).tolist())
    assert (far["no_close_match"], far["distance_percentile"]) == (True, 100)
    assert (near["no_close_match"], near["distance_percentile"]) == (False, 0)
    farthest = server.neighbors(dataset=name, sample="0", direction="farthest")
    assert farthest["no_close_match"] is None


def test_appends_move_what_is_usual(server, http):
    rng = np.random.default_rng(2)
    name = server.upload(rng.normal(size=(30, 8)))
    query = {"dataset": name, "q": (50 * rng.normal(size=8)).tolist()}
    assert server.neighbors(**query)["no_close_match"]
    wider = {"values": (100 * rng.normal(size=(200, 8))).tolist()}
    ok(http.post(f"/datasets/{name}/samples", json=wider | {"sample_ids": [*map(hex, range(200))]}))
    assert server.neighbors(**query)["no_close_match"] is False
