import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.selection import AllFeatures, RandomFeatures, SignalToNoise, TopVariance

X = np.random.default_rng(0).standard_normal((30, 12)) * np.logspace(0, 2, 12) + 50


def test_top_variance_scores_are_shares_of_the_variance():
    selector = TopVariance(5).fit(X)
    shares = X.var(axis=0) / X.var(axis=0).sum()
    assert list(selector.ranked_features_) == list(np.argsort(-shares)[:5])
    np.testing.assert_allclose(selector.scores_, shares[selector.ranked_features_])


def test_random_features_follow_the_seed():
    first, again, other = (RandomFeatures(6, random_state=s).fit(X) for s in (1, 1, 2))
    assert list(first.ranked_features_) == list(again.ranked_features_)
    assert list(first.ranked_features_) != list(other.ranked_features_)


def test_all_features_keeps_the_table_whole():
    np.testing.assert_array_equal(AllFeatures(3).fit_transform(X), X)


def test_signal_to_noise_takes_the_best_class_against_the_rest():
    y = np.array(list("aaabbc") * 5)
    ratios = [
        abs(X[y == k].mean(0) - X[y != k].mean(0)) / (X[y == k].std(0) + X[y != k].std(0))
        for k in "abc"
    ]
    selector = SignalToNoise(12).fit(X, y)
    np.testing.assert_allclose(selector.scores_, np.max(ratios, axis=0)[selector.ranked_features_])


def test_a_noiseless_marker_comes_first_with_a_finite_score():
    y = np.arange(30) % 2
    selector = SignalToNoise(2).fit(np.column_stack([X, y]), y)
    assert selector.ranked_features_[0] == 12
    assert np.isfinite(selector.scores_).all()


@pytest.mark.parametrize(("y", "cause"), [(None, "requires y"), (np.zeros(30), "two classes")])
def test_signal_to_noise_needs_classes(y, cause):
    with pytest.raises(InvalidInput, match=cause):
        SignalToNoise().fit(X, y)
