from dataclasses import replace

import numpy as np
import orjson
import pytest

from labkin.errors import InvalidInput
from labkin.selection import METHODS
from labkin.selection.fitting import fit_model
from labkin.selection.recipe import Recipe
from tests.preprocess.examples import cohort, table_of

VALUES, CLASSES = cohort()
TABLE = table_of(VALUES, kind=CLASSES, plate=np.arange(60) // 30)


def fit(table=TABLE, **options):
    pipeline, model = fit_model(table, Recipe(**options))
    assert orjson.loads(orjson.dumps(model)) == model  # neither NaN nor a NumPy scalar survives
    assert [feature["index"] for feature in model["features"]] == pipeline.columns.tolist()
    assert np.isfinite(pipeline.transform(table)).all()
    return pipeline, model


def test_a_default_model_finds_the_classes_without_seeing_them():
    pipeline, model = fit(label="kind")
    assert (model["n_features"], model["n_clusters"], model["n_samples"]) == (40, 3, 60)
    assert set(range(10)) <= set(pipeline.columns)
    assert pipeline.columns.tolist() == fit()[0].columns.tolist()
    assert model["objective"]
    assert model["warnings"] == []
    evaluation = model["evaluation"]
    assert evaluation["neighbors_kept"]["selected"] > evaluation["neighbors_kept"]["random"]
    assert evaluation["label"]["selected"] == pytest.approx({"acc": 1, "nmi": 1, "one_nn": 1})
    assert {frozenset(ids) for ids in evaluation["clusters"]["members"]} == {
        frozenset(TABLE.sample_ids[kind::3]) for kind in range(3)
    }


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_the_same_model_twice(method):
    options = {"method": method, "label": "kind", "batch": "plate", "seed": 3}
    assert fit(**options)[1] == fit(**options)[1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("steps", [[], [{"step": "total_sum"}]])
def test_no_method_selects_a_constant_feature(method, steps):
    table = table_of(np.c_[np.ones(60), VALUES[:, :4], VALUES[:, 0]], kind=CLASSES)
    count = None if method == "all" else 5
    pipeline, _ = fit(table, method=method, n_features=count, label="kind", preprocess=steps)
    assert sorted(pipeline.columns) == [1, 2, 3, 4, 5]


def test_progress_rises_to_one():
    heard = []
    fit_model(TABLE, Recipe(method="signal_to_noise", label="kind", stability=3), heard.append)
    assert heard == sorted(heard)
    assert 0 < heard[0] < heard[-1] == 1


def test_a_supervised_method_scores_like_chance_on_noise():
    noise = table_of(np.random.default_rng(0).normal(size=(80, 3000)), kind=np.arange(80) % 2)
    label = fit(noise, method="signal_to_noise", label="kind")[1]["evaluation"]["label"]
    assert label["held_out"]
    assert max(label["selected"]["acc"], label["selected"]["one_nn"]) < 0.68


def test_a_number_and_its_spelling_are_one_class():
    table = replace(TABLE, metadata=[{"kind": (int, str)[i % 2](c)} for i, c in enumerate(CLASSES)])
    assert fit(table, label="kind")[1]["evaluation"] == fit(label="kind")[1]["evaluation"]


def test_samples_without_a_label_are_neither_learned_from_nor_scored():
    table = table_of(VALUES, kind=[None] * 15 + CLASSES[15:].tolist())
    pipeline, model = fit(table, method="signal_to_noise", label="kind", n_features=10, stability=2)
    assert sorted(pipeline.columns) == list(range(10))
    label = model["evaluation"]["label"]
    assert (label["n_samples"], label["n_classes"], label["selected"]["one_nn"]) == (45, 3, 1)


@pytest.mark.parametrize("step", ["total_sum", "median", "snv", "savgol"])
def test_a_panel_needs_only_its_own_features(step):
    options = {"n_features": 12, "preprocess": [{"step": step}]}
    assert len(fit(**options)[1]["required_features"]) > 12
    pipeline, model = fit(**options, panel_only=True)
    assert set(model["required_features"]) == {feature["name"] for feature in model["features"]}
    panel = np.where(np.isin(np.arange(80), pipeline.columns), VALUES, np.nan)
    np.testing.assert_array_equal(pipeline.transform(table_of(panel)), pipeline.transform(TABLE))


def test_flagged_and_excluded_features_are_not_even_required():
    table = replace(TABLE, annotations={"flag": ["contaminant"] * 2 + [None] * 78})
    pipeline, model = fit(table, exclude_features=["f2"], preprocess=[{"step": "total_sum"}])
    assert pipeline.required.tolist() == list(range(3, 80))
    assert model["warnings"][0]["code"] == "flagged_features"
    assert sorted(fit(table, features=["f0", "f5"], method="all")[0].columns) == [0, 5]


def test_a_filter_chooses_the_samples_that_the_steps_learn_from():
    pipeline, model = fit(filter={"plate": 0}, preprocess=[{"step": "center"}])
    assert model["n_samples"] == 30
    np.testing.assert_allclose(pipeline.transform(TABLE)[:30].mean(axis=0), 0, atol=1e-12)


def test_a_model_that_could_not_search_its_dataset_is_refused():
    table = table_of(np.vstack([VALUES, -VALUES[:1]]), good=[True] * 60 + [False])
    with pytest.raises(InvalidInput, match="'s60'"):
        fit(table, filter={"good": True}, preprocess=[{"step": "log"}])


DEGENERATE = {
    "three samples": VALUES[:3],
    "one feature": VALUES[:, :1],
    "two distinct samples": np.tile(VALUES[:2], (10, 1)),
    "duplicate features": np.tile(VALUES[:, :2], 10),
    "constant and empty features": np.c_[VALUES[:, :3], np.ones(60), np.full((60, 9), np.nan)],
    "negative values": -VALUES,
    "huge values": VALUES * 1e200,
    "tiny values": VALUES * 1e-200,
}


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("options", [{}, {"method": "variance", "n_features": "auto"}])
@pytest.mark.filterwarnings("error")
def test_degenerate_values_give_a_sound_model(name, options):
    values = DEGENERATE[name]
    table = table_of(values, kind=np.arange(len(values)) % 2)
    pipeline, _ = fit(table, label="kind", batch="kind", stability=2, **options)
    assert np.ptp(values[:, pipeline.columns], axis=0).all()


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.ones((5, 4)), {}, "No feature varies"),
        (np.full((5, 4), np.nan), {}, "leaves no feature"),
        (np.c_[VALUES[:, :2], np.ones(60)], {"n_features": 3}, "only 2 features that vary"),
        (
            VALUES,
            {"n_features": 1, "panel_only": True, "preprocess": [{"step": "total_sum"}]},
            "'panel_only' fails on the 1 selected",
        ),
    ],
)
def test_hopeless_values_are_refused(values, options, message):
    with pytest.raises(InvalidInput, match=message):
        fit(table_of(values), **options)
