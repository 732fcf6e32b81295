import numpy as np

from labkin.selection.fitting import fit_model
from labkin.selection.recipe import Recipe
from tests.preprocess.examples import cohort, table_of


def test_auto_stops_at_the_features_that_decide_the_distances():
    values = np.random.default_rng(0).normal(size=(100, 200))
    values[:, :5] *= 100
    pipeline, model = fit_model(table_of(values), Recipe(n_features="auto", method="variance"))
    assert sorted(pipeline.columns) == [0, 1, 2, 3, 4]
    assert model["n_features"] == model["parameters"]["n_features"] == 5
    point = next(point for point in model["curve"] if point["n_features"] == 5)
    assert point["neighbors_kept"] == model["evaluation"]["neighbors_kept"]["selected"]
    assert model["curve"][-1] == {"n_features": 200, "neighbors_kept": 1, "random": 1}


def test_real_features_are_stable_and_noise_is_not():
    recipe = Recipe(n_features=20, method="variance", stability=10)
    features = fit_model(table_of(cohort(d=400)[0]), recipe)[1]["features"]
    assert [one["stability"] for one in features if one["index"] < 10] == [1] * 10
    assert np.mean([one["stability"] for one in features if one["index"] >= 10]) < 0.8


def test_random_features_are_as_stable_as_chance():
    recipe = Recipe(n_features=20, method="random", stability=20)
    stability = fit_model(table_of(cohort()[0]), recipe)[1]["evaluation"]["stability"]
    assert stability["by_chance"] == 0.25
    assert abs(stability["mean"] - 0.25) < 0.1
