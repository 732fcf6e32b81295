import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labkin.selection.evaluation import MAX_EVALUATED, Trial, batch_effect, score, score_view
from tests.preprocess.examples import cohort
from tests.shared import benchmark_set


def nearest(values, k):
    return np.argsort(cdist(values, values), axis=1)[:, 1 : k + 1]


def test_scores_of_two_groups_with_one_wrong_label():
    values = np.array([[0.0], [1], [2.5], [100], [101], [103]]) + 1e9
    acc, nmi, one_nn = score(values, np.array([7, 7, 3, 3, 3, 3]))
    assert (acc, one_nn) == pytest.approx((5 / 6, 5 / 6))
    assert nmi == pytest.approx(0.4787, abs=1e-4)


def test_one_nn_on_arcene_equals_a_brute_force():
    values, labels = benchmark_set("arcene")
    expected = np.mean(labels[nearest(values, 1)[:, 0]] == labels)
    assert score(values, labels, [0]).one_nn == expected


def test_a_wide_view_scores_like_its_values():
    values, classes = cohort(n=30, d=200)
    view = Trial(values, np.arange(30), np.arange(200), 0).everything
    assert score_view(view, classes) == pytest.approx(score(values, classes, range(5)))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-30, 0), (1, 1e9)])
def test_neighbors_kept_equal_a_brute_force(scale, offset):
    values, _ = cohort()
    pairs = zip(nearest(values, 10), nearest(values[:, :7], 10), strict=True)
    expected = np.mean([len({*full} & {*few}) / 10 for full, few in pairs])
    trial = Trial(values * scale + offset, np.arange(60), np.arange(80), 0)
    assert trial.kept(trial.view(np.arange(7))) == pytest.approx(expected)


def test_duplicate_samples_tie_rather_than_count_as_lost():
    values = np.repeat(cohort(n=3)[0], 20, axis=0)
    trial = Trial(values, np.arange(60), np.arange(80), 0)
    assert trial.kept(trial.view(np.arange(3))) == 1


def test_a_large_table_is_evaluated_on_a_seeded_subsample():
    values, _ = cohort(n=3000, d=10)
    everything = np.arange(3000), np.arange(10)
    first, again, other = (Trial(values, *everything, seed).rows for seed in (0, 0, 1))
    assert len(set(first)) == MAX_EVALUATED
    assert first.tolist() == again.tolist() != other.tolist()


def test_batch_effect_skips_samples_without_a_batch():
    neighbors, batches = np.array([[1], [0], [3], [0], [0]]), np.array([0, 0, 1, 1, -1])
    assert batch_effect(neighbors, np.array([5, 5, 2, 2, 5]), batches) == {
        "same_batch_neighbors": 3 / 4,
        "same_batch_by_chance": pytest.approx(1 / 3, abs=0.1),
        "cluster_agreement": pytest.approx(1),
    }
