import numpy as np
import pytest

from labkin.selection import greedy
from labkin.selection.clusters import indicator


def dense_loss(X, T, labels, columns, lda_weight):
    """The objective as written, with every n x n matrix formed."""
    T = T / np.linalg.norm(T, 2)
    metric = np.linalg.inv(np.eye(len(X)) + greedy.TOLERANCE * T)
    chosen = X[:, columns]
    K = metric @ chosen @ chosen.T
    means = np.array([chosen[labels == label].mean(axis=0) for label in labels])
    separation = (means.var(axis=0) / chosen.var(axis=0)).sum()
    match = np.trace(K @ metric @ T) ** (1 + greedy.GROWTH) / np.sqrt(np.trace(K @ K))
    return -np.log(match * separation ** (greedy.LDA_EXPONENT * lda_weight))


@pytest.mark.parametrize("seed", range(4))
def test_each_step_takes_the_best_feature_under_the_dense_objective(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((15, 20)) * rng.uniform(0.5, 2, 20)
    X -= X.mean(axis=0)
    labels = np.arange(15) % 3
    F = indicator(labels)
    R = greedy.target_factor(rng.standard_normal((15, 4)), F, label_weight=1)
    chosen, losses = greedy.select(X.copy(), R, F, 8, seed, lambda share: None)
    for step in range(8):
        options = {
            column: dense_loss(X, R @ R.T, labels, [*chosen[:step], column], lda_weight=seed)
            for column in set(range(20)) - set(chosen[:step])
        }
        assert chosen[step] == min(options, key=options.get)
        assert losses[step] == pytest.approx(options[chosen[step]])


def test_scores_are_the_largest_rise_still_to_come():
    objective = np.array([4, 5, 8, 10, 9.5])
    np.testing.assert_allclose(greedy.step_scores(-np.log(objective)), [0.4, 0.3, 0.3, 0.2, -0.05])
