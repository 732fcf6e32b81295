from dataclasses import replace

import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.preprocess import Pipeline
from tests.preprocess.examples import fitted, positive, prepared, table_of

BY_PLATE = {"step": "center", "by": "plate"}
STEPS = [
    *("zeros_as_missing", "drop_missing", "impute", "total_sum", "median", "log", "snv", "savgol"),
    *("center", "pareto", "standardize", BY_PLATE),
]
CHAINS = [
    ["zeros_as_missing", "drop_missing", "log", "median", "impute", BY_PLATE, "pareto"],
    ["total_sum", "log", "savgol", "snv", "savgol", "standardize"],
]


def patchy(seed=0, d=70):
    rng = np.random.default_rng(seed)
    values = positive(12, d, seed).astype(np.float32)
    values[rng.random(values.shape) < 0.05] = np.nan
    values[rng.random(values.shape) < 0.05] = 0
    censored = [(1, 3, False, 0.3), (2, 40, True, 9.1), (5, 20, False, np.nan)]
    return table_of(values, censored, plate=["a", "b"] * 6)


@pytest.mark.parametrize("steps", [[step] for step in STEPS] + CHAINS)
def test_a_sample_gives_the_same_bits_however_it_arrives(steps, tmp_path):
    table = patchy()
    result = prepared(table, *steps)
    pipeline = result.pipeline(np.array([40, 3, 20]))
    together = pipeline.transform(table)
    whole = result.values[:, result.columns.searchsorted([40, 3, 20])]
    np.testing.assert_allclose(together, whole, atol=1e-12)
    pipeline.save(tmp_path / "pipeline")
    loaded = Pipeline.load(tmp_path / "pipeline")
    for row in range(12):
        alone = table.take(np.array([row]))
        values = np.full((1, 72), np.nan)  # the dataset has since gained two features
        values[:, pipeline.required] = alone.values[:, pipeline.required]
        assert loaded.transform(replace(alone, values=values)).tobytes() == together[row].tobytes()


def test_chunks_do_not_change_a_sample():
    values = positive(120, 20_000).astype(np.float32)
    table = table_of(values, [(119, 5, False, 0.25)], plate=np.arange(120) // 7)
    pipeline = fitted(table, "total_sum", "log", "snv", BY_PLATE)
    together = pipeline.transform(table)
    for row in (0, 60, 119):
        assert pipeline.transform(table.take(np.array([row]))).tobytes() == together[row].tobytes()


@pytest.mark.parametrize(
    ("steps", "required"),
    [
        (["log", "standardize"], [0, 15]),
        (["snv"], list(range(30))),
        ([{"step": "savgol", "window": 3}], [0, 1, 2, 14, 15, 16]),
    ],
)
def test_only_what_the_steps_read_is_required(steps, required):
    pipeline = prepared(table_of(positive()), *steps).pipeline(np.array([15, 0]))
    assert pipeline.required.tolist() == required


def test_a_query_replays_the_fit():
    pipeline = fitted(table_of([[1], [2], [3]]), "standardize")
    assert pipeline.transform(table_of([[10], [np.nan]])).ravel().tolist() == [8, 0]


def test_any_list_of_steps_gives_finite_values_or_a_refusal():
    rng, sound = np.random.default_rng(0), 0
    for seed in range(300):
        table = patchy(seed)
        table = replace(table, values=table.values * rng.choice([1, 1e-200, 1e200], 1))
        steps = [STEPS[at] for at in rng.choice(len(STEPS), rng.integers(1, 5))]
        try:
            result = prepared(table, *steps)
        except InvalidInput:
            continue
        assert np.isfinite(result.values).all()
        assert np.isfinite(result.pipeline(result.columns).transform(table)).all()
        sound += 1
    assert sound > 150
