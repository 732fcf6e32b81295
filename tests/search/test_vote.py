import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from labkin import Index
from labkin.errors import InvalidInput


def on_a_line(*places):
    return Index(np.array(places, float)[:, None])


@pytest.mark.parametrize("seed", range(5))
def test_shares_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X, y, q = rng.normal(size=(80, 5)), rng.integers(0, 4, 80), rng.normal(size=5)
    peer = KNeighborsClassifier(7, weights=lambda distances: distances**-2.0).fit(X, y)
    found = Index(X).classify(q, label=y, k=7)
    assert [found.votes.get(label, 0) for label in range(4)] == pytest.approx(
        peer.predict_proba([q])[0]
    )
    assert (found.label, found.share) == (peer.predict([q])[0], max(found.votes.values()))


@pytest.mark.parametrize("against", [False, True])
def test_an_exact_match_wins(against):
    found = on_a_line(0, 1e-9, 1e-9, 99).classify([0], label=[*"abba"], against=against)
    assert (found.label, found.votes) == ("a", {"a": 1})


def test_a_tie_goes_to_the_nearer():
    found = on_a_line(2, 2, -2, -2, 1).classify([0], label=[*"aaaab"])
    assert (found.label, found.votes) == ("b", {"b": 0.5, "a": 0.5})


def test_samples_without_a_label_take_no_place():
    found = on_a_line(0, 1, 2, 3, 4).classify([0], label=[None, np.nan, "a", "b", "b"], k=2)
    assert (found.label, found.nearest.hits.rows.tolist()) == ("a", [2, 3])


def test_the_farthest_can_overturn_a_close_vote():
    index, labels = on_a_line(1, -1.1, 30, 40), [*"abaa"]
    assert index.classify([0], label=labels, k=2).label == "a"
    found = index.classify([0], label=labels, k=2, against=True)
    assert (found.label, found.against) == ("b", {"a": pytest.approx(1)})


def test_the_farthest_do_not_vote_for_a_class():
    with pytest.raises(InvalidInput, match="`against`"):
        on_a_line(0, 1).classify([0], label=[*"ab"], direction="farthest")
