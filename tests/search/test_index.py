import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import labkin

rng = np.random.default_rng(0)
X, Q = rng.normal(size=(50, 6)), rng.normal(size=(4, 6))


def test_shapes_follow_the_query():
    expected = np.argsort(cdist(Q, X), axis=1)[:, :3]
    distances, rows = labkin.Index(X).search(Q, k=3)
    assert np.array_equal(rows, expected)
    assert distances == pytest.approx(np.take_along_axis(cdist(Q, X), expected, axis=1))
    for q in Q[0], Q[0].tolist(), tuple(Q[0]), pd.Series(Q[0]):
        assert np.array_equal(labkin.Index(X.tolist()).search(q, 3)[1], expected[0])


def test_results_are_short_rather_than_padded():
    index = labkin.Index([[0.0], [1.0], [10.0]])
    assert index.search([0.0], k=10)[1].tolist() == [0, 1, 2]
    assert [rows.tolist() for rows in index.search([[0.0], [9.0]], radius=1)[1]] == [[0, 1], [2]]


def test_a_frame_is_searched_by_its_names_and_metadata():
    frame = pd.DataFrame(X, [f"s{i}" for i in range(50)], list("abcdef")).assign(
        site=["x", "y"] * 25
    )
    index = labkin.Index(frame)
    order = np.argsort(cdist(X[:1, :2], X[:, :2])[0])
    for sample, features in ("s0", ["b", "a"]), (0, [0, 1]):
        _, rows = index.search(sample=sample, features=features, filter={"site": "y"})
        assert np.array_equal(rows, order[order % 2 == 1][:10])
    assert index.search(frame.iloc[:3, 5::-1], k=1)[1].tolist() == [[0], [1], [2]]
    assert index.search(frame.iloc[7, 5::-1].astype(float), k=1)[1].tolist() == [7]
    by_row = index.search(frame.iloc[0], exclude_same="site")[1]
    assert np.array_equal(by_row, index.search(X[0], filter={"site": "y"})[1])


def test_zeros_that_were_read_as_missing_are_missing_in_a_query():
    text = b"id,a,b,c\nr,0,1,2\ns,6,5,4\nt,8,9,7\n"
    index = labkin.Index(labkin.read_table(text, zeros="missing", samples_in="rows"))
    for q in np.array([0.0, 1, 2]), {"a": 0, "b": 1, "c": 2}, [[0, 1, 2]]:
        assert index.search(q, k=1)[0].item() == 0


def test_a_selectors_mask_chooses_features_and_samples():
    mask, index = np.arange(6) >= 3, labkin.Index(X)
    expected = np.argsort(cdist(Q[:1, 3:], X[:, 3:])[0])[:10]
    assert np.array_equal(index.search(Q[0], features=mask)[1], expected)
    expected = np.argsort(cdist([X[47:].mean(axis=0)], X[:47])[0])[:10]
    assert np.array_equal(index.search(sample=np.arange(50) >= 47)[1], expected)


def test_a_number_is_a_position_even_where_an_id_spells_it():
    index = labkin.Index(pd.DataFrame(X, range(1, 51)))
    assert 49 not in index.search(sample="50", k=50)[1]
    with pytest.raises(labkin.LabkinError, match="0 to 49"):
        index.search(sample=50)


def test_nan_counts_as_the_median():
    gaps = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    filled = np.where(np.isnan(gaps), np.nanmedian(gaps, axis=0), gaps)
    q = np.array([np.nan, *Q[0, 1:]])
    expected = np.argsort(cdist([[np.nanmedian(gaps[:, 0]), *q[1:]]], filled)[0])[:10]
    for same in q, np.ma.masked_equal([99, *q[1:]], 99):
        assert np.array_equal(labkin.Index(gaps).search(same)[1], expected)


def test_explain_names_the_feature_that_weighs_most():
    *_, explanation = labkin.Index(X).search(X[0] + [0, 0, 100, 0, 0, 0], k=1, explain=True)
    assert explanation["priorities"][0]["feature"] == "2"
    assert explanation["contributions"][0][0]["feature"] == "2"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"q": Q[0, :5]}, "5 values"),
        ({"q": Q[:, :5]}, "5 values"),
        ({"q": np.full(6, np.inf)}, "infinite"),
        ({"q": Q[0], "metrik": "cosine"}, "'metric'"),
        ({"q": Q[0], "missing": "skip"}, "skip"),
        ({"q": Q[0], "features": [6]}, "0 to 5"),
        ({"q": Q[0], "features": [True, False]}, "6 booleans"),
        ({"q": Q[0] + 1j}, "complex"),
        ({"q": Q, "sample": 1}, "batch"),
        ({"sample": 50}, "0 to 49"),
        ({"sample": 1.0}, "position"),
    ],
)
def test_bad_queries_name_the_cause(arguments, cause):
    with pytest.raises(labkin.LabkinError, match=cause):
        labkin.Index(X).search(**arguments)
