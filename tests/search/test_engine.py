"""The engine against a brute force built on SciPy, through every stage."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labkin.errors import InvalidInput, TooLarge
from labkin.search import components, stages
from labkin.search.engine import Engine
from labkin.search.options import Options
from labkin.search.priorities import Moments
from tests.shared import benchmark_set

METRICS = [
    {"metric": "euclidean"},
    {"metric": "manhattan"},
    {"metric": "chebyshev"},
    {"metric": "cosine"},
    {"metric": "correlation"},
    {"metric": "minkowski", "p": 3},
    {"metric": "minkowski", "p": 1.5},
    {"metric": "ul", "p": 2, "l": 3},
]
ANGULAR = ("cosine", "correlation")


def steep(rng, n=2500, d=150):
    return rng.normal(size=(n, 8)) @ rng.normal(size=(8, d)) + 0.05 * rng.normal(size=(n, d))


def repeated(rng):
    values = steep(rng, 300, 40)[rng.integers(300, size=2100)]
    values[:, ::7] = 3.0
    return values


def with_outliers(rng):
    values = rng.normal(size=(700, 420)) * rng.lognormal(size=420)
    values[[0, 9]] *= 1e3
    values[5, 7], values[11] = 1e5, values[9]
    return values


TABLES = {
    "steep": lambda rng: steep(rng).astype(np.float32),
    "flat": lambda rng: rng.normal(size=(700, 420)) * rng.lognormal(size=420),
    "short": lambda rng: rng.lognormal(size=(45, 4500)).astype(np.float32),
    "short, uneven": lambda rng: rng.normal(size=(60, 400)) * rng.lognormal(0, 2, 400),
    "narrow": lambda rng: rng.normal(size=(6000, 3)),
    "ties": lambda rng: rng.integers(3, size=(2200, 12)).astype(np.float32),
    "duplicates": repeated,
    "near 1e9": lambda rng: 1e9 + steep(rng, 2100, 40),
    "flat near 1e9": lambda rng: 1e9 + rng.normal(size=(600, 300)),
    "near 1e-9": lambda rng: 1e-9 * steep(rng, 2100, 40),
    "outlier": lambda rng: np.vstack(
        [np.full(40, 1e7) * rng.normal(size=40), steep(rng, 2100, 40)]
    ),
    "outliers": with_outliers,
    "one feature": lambda rng: rng.normal(size=(17000, 1)),
    "one sample": lambda rng: rng.normal(size=(1, 9)),
    "tiny": lambda rng: rng.normal(size=(20, 6)),
}


@pytest.fixture(autouse=True)
def sweep_small_tables(monkeypatch):
    """These tables are so small that the column stage would not repay its start."""
    monkeypatch.setattr(stages, "_ORDERING", 0)


@cache
def prepared(name):
    values = TABLES[name](np.random.default_rng(0))
    values.flags.writeable = False
    engine = Engine(values)
    for metric in ("euclidean", *ANGULAR):
        engine.prepare(metric)
    return values, engine


def distances_to(values, q, options):
    values = values.astype(np.float64)
    if options.metric in ANGULAR:
        with np.errstate(invalid="ignore"):
            if options.metric == "correlation":
                values, q = values - values[:, :1], q - q[0]
            return cdist(q[None], values, options.metric)[0]
    gaps = np.abs(values - q)
    if options.metric == "chebyshev":
        return gaps.max(axis=1)
    if options.metric == "ul":
        gaps = np.sort(gaps, axis=1)[:, -options.l :]
    p = 1 if options.metric == "manhattan" else options.p or 2
    return np.cumsum(gaps**p, axis=1)[:, -1] ** (1 / p)


def brute_force(values, q, options, columns=None, allowed=None, exclude=None, groups=None):
    """Every sample's distance, and the rows of the answer."""
    values = values.astype(np.float64)
    if columns is not None:
        values, q = values[:, np.sort(columns)], q[np.sort(columns)]
    if options.dims:
        variance = values.var(axis=0)
        c = 2 * np.sqrt(variance.mean()) if options.c is None else options.c
        priorities = variance + c * np.abs(q - values.mean(axis=0))
        top = np.sort(np.argsort(-priorities, kind="stable")[: options.dims])
        values, q = values[:, top], q[top]
    distances = distances_to(values, q, options)
    keep = distances <= (np.inf if options.radius is None else options.radius)
    if options.epsilon is not None:
        keep &= np.abs(values - q).max(axis=1) <= options.epsilon
    if allowed is not None:
        keep &= allowed
    if exclude is not None:
        keep[exclude] = False
    ranked = np.argsort(distances if options.direction == "nearest" else -distances, kind="stable")
    ranked = ranked[keep[ranked]]
    if groups is not None:
        ranked = ranked[np.sort(np.unique(groups[ranked], return_index=True)[1])]
    return distances, ranked[: options.k]


def check(engine, values, q, options, **scope):
    hits = engine.search(q, options, **scope)
    distances, rows = brute_force(values, q, options, **scope)
    if options.metric in ANGULAR:  # SciPy rounds differently, so near-ties may swap
        np.testing.assert_allclose(distances[hits.rows], distances[rows], rtol=1e-9, atol=1e-14)
        assert len(set(hits.rows)) == len(rows)
    else:
        np.testing.assert_array_equal(hits.rows, rows)
    atol = 1e-13 if options.metric in ANGULAR else 0
    np.testing.assert_allclose(hits.distances, distances[rows], rtol=1e-9, atol=atol)
    return hits


def queries_for(values, rng):
    """A stored sample, one close to it, one between two, and two far outside the data."""
    a, b = values[rng.integers(len(values), size=2)].astype(np.float64)
    noise = rng.normal(size=len(a)) * (np.median(np.abs(values - a)) or 1)
    return np.array([a, a + 0.1 * noise, (a + b) / 2, a + 1e3 * noise, a + 1e14 * noise])


def is_defined(q, metric):
    return {"cosine": q.any(), "correlation": np.ptp(q) > 0}.get(metric, True)


@pytest.mark.parametrize("name", TABLES)
def test_every_metric_and_direction_equals_brute_force(name):
    values, engine = prepared(name)
    for q in queries_for(values, np.random.default_rng(1)):
        for metric in METRICS:
            for direction in ("nearest", "farthest"):
                if is_defined(q, metric["metric"]):
                    assert check(engine, values, q, Options(direction=direction, **metric)).exact


@pytest.mark.parametrize(
    "name", ["steep", "flat", "short", "duplicates", "near 1e9", "outliers", "tiny"]
)
def test_options_combine(name):
    values, engine = prepared(name)
    (n, d), rng = values.shape, np.random.default_rng(2)
    for _ in range(70):
        q = queries_for(values, rng)[rng.integers(4)]
        spread = np.sort(np.abs(values - q).max(axis=1))
        metric = METRICS[rng.integers(len(METRICS))]
        gaps = np.diff(sizes := np.unique(distances_to(values, q, Options(**metric))))
        at = rng.integers(len(gaps))
        choices = {
            "k": int(rng.choice([1, 3, 40, 10_000])),
            "direction": "farthest",
            "dims": int(rng.integers(4, d + 2)),
            "c": float(rng.choice([0, 0.5, 1e4])),
            "radius": float(sizes[at] + gaps[at] / 2) if gaps[at] > 1e-12 else None,
            "epsilon": float(rng.choice(spread)),
            "explain": True,
        }
        scope = {
            "columns": rng.permutation(d)[: d - d // 4],
            "allowed": rng.random(n) < rng.choice([0.01, 0.5]),
            "exclude": rng.integers(n, size=rng.choice([1, 30])),
            "groups": rng.integers(rng.choice([3, n]), size=n),
        }
        choices, scope = (
            {key: value for key, value in each.items() if rng.random() < 0.3}
            for each in (choices, scope)
        )
        if choices.get("explain"):
            choices["k"] = 5
        hits = check(engine, values, q, Options(**metric, **choices), **scope)
        assert not choices.get("explain") or len(hits.explanation.contributions) == len(hits.rows)


@pytest.mark.parametrize(
    ("name", "options", "stage", "share"),
    [
        ("steep", {}, "boxes", 0.15),
        ("steep", {"metric": "cosine", "direction": "farthest"}, "boxes", 0.15),
        ("steep", {"c": 1.0}, "columns", 0.3),
        ("steep", {"metric": "manhattan"}, "columns", 0.3),
        ("steep", {"metric": "minkowski", "p": 3}, "boxes", 0.4),
        ("flat", {}, "columns", 0.2),
        ("flat", {"direction": "farthest"}, "columns", 0.2),
        ("flat near 1e9", {"dims": 30}, "columns", 0.03),
        ("outliers", {}, "columns", 0.2),
        ("short", {"k": 2}, "rows", 0.5),
        ("short, uneven", {"k": 2}, "rows", 0.1),
    ],
)
def test_stages_spare_most_of_the_data(name, options, stage, share):
    values, engine = prepared(name)
    q = queries_for(values, np.random.default_rng(3))[1]
    told = engine.search(q, Options(explain=True, **options)).explanation
    assert told.stages[0].stage == stage
    assert told.share_read < share
    assert told.by_priority == (stage != "rows")


def test_explain_gives_the_priorities_and_what_weighs_most():
    values, engine = prepared("flat")
    q = values[3] + 0.5
    hits = engine.search(q, Options(k=2, c=3.0, explain=True))
    priorities = values.var(axis=0) + 3 * np.abs(q - values.mean(axis=0))
    top = np.argsort(-priorities)[:10]
    np.testing.assert_allclose(hits.explanation.priorities, np.c_[top, priorities[top]])
    terms = (values[hits.rows[1]] - q) ** 2
    top = np.argsort(-terms)[:10]
    expected = np.c_[top, terms[top] / terms.sum()]
    np.testing.assert_allclose(hits.explanation.contributions[1], expected)


@pytest.mark.parametrize("name", ["steep", "flat", "short", "short, uneven", "ties", "outliers"])
@pytest.mark.parametrize("metric", ["euclidean", "correlation", "manhattan"])
def test_batches_single_queries_and_plain_scans_agree_to_the_bit(name, metric):
    values, engine = prepared(name)
    rng = np.random.default_rng(4)
    queries = np.vstack([values[:13], queries_for(values, rng)])
    exclude, allowed = np.r_[:10, [-1] * 8], rng.random(len(values)) < 0.8
    for direction in ("nearest", "farthest"):
        options = Options(metric=metric, direction=direction)
        batch = engine.search_batch(queries, options, exclude=exclude, allowed=allowed)
        for q, row, hits in zip(queries, exclude, batch, strict=True):
            for other in (engine, Engine(values)):
                alone = other.search(q, options, exclude=[row][: row + 1], allowed=allowed)
                np.testing.assert_array_equal(hits.rows, alone.rows)
                np.testing.assert_array_equal(hits.distances, alone.distances)


@pytest.mark.parametrize("share", [1, 0.7])
def test_a_batch_is_exact_across_uneven_runs_of_rows_columns_and_queries(share):
    rng = np.random.default_rng(5)
    values, queries = np.split(rng.normal(size=(2030 + 71, 1101)), [2030])
    engine, allowed = Engine(values), rng.random(len(values)) < share
    engine.prepare("euclidean")
    batch = engine.search_batch(queries, Options(), allowed=allowed)
    expected = np.where(allowed, cdist(queries, values), np.inf).argsort()[:, :10]
    np.testing.assert_array_equal([hits.rows for hits in batch], expected)


@pytest.mark.parametrize("name", ["steep", "flat", "duplicates", "outliers"])
def test_an_amended_engine_answers_as_a_fresh_one(name):
    values, base = prepared(name)
    rng = np.random.default_rng(5)
    tail = np.vstack([values[:20], 3 * values[20:40], np.zeros_like(values[:1])])
    whole = np.vstack([values, tail])
    live, order = rng.random(len(whole)) < 0.9, rng.permutation(len(whole))
    rows = np.flatnonzero(live)[np.argsort(order[live])]
    amended, fresh = base.amended(tail, live, order), Engine(whole[rows])
    np.testing.assert_array_equal(amended.take(rows), whole[rows])
    extras = [{}, {"direction": "farthest"}, {"dims": 9}, {"dims": 4, "basis": "pca"}]
    for metric in METRICS:
        for extra in extras:
            q, options = values[5] * np.float64(1.01), Options(**metric, **extra)
            hits, expected = amended.search(q, options), fresh.search(q, options)
            np.testing.assert_allclose(hits.distances, expected.distances, rtol=1e-7, atol=1e-12)
            assert hits.n_undefined == expected.n_undefined
            if "basis" not in extra:
                np.testing.assert_array_equal(hits.rows, rows[expected.rows])


def test_nothing_is_found_where_every_row_is_deleted():
    values, base = prepared("steep")
    engine = base.amended(values[:0], np.zeros(len(values), bool))
    for extra in ({}, {"dims": 3, "explain": True}, {"dims": 3, "basis": "pca"}, {"epsilon": 1}):
        assert len(engine.search(np.ones(150), Options(**extra)).rows) == 0


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**-300, 2.0**300, 2.0**1000])
def test_any_magnitude_gives_the_same_answer(scale):
    values, engine = prepared("flat")
    scaled, q = Engine(values * scale), values[0] + 0.25
    for metric in METRICS:
        scaled.prepare(metric["metric"])
        for extra in ({}, {"direction": "farthest"}, {"dims": 20}):
            options = Options(**metric, **extra)
            hits, expected = scaled.search(q * scale, options), engine.search(q, options)
            np.testing.assert_array_equal(hits.rows, expected.rows)
            factor = 1 if options.metric in ANGULAR else scale
            np.testing.assert_allclose(hits.distances / factor, expected.distances, rtol=1e-9)


@pytest.mark.parametrize("metric", METRICS)
def test_duplicates_are_at_zero_and_a_reported_distance_is_within_its_radius(metric):
    values, engine = prepared("duplicates")
    copies = np.flatnonzero((values == values[0]).all(axis=1))
    hits = engine.search(values[0], Options(k=100, radius=0, **metric))
    assert hits.rows.tolist() == copies.tolist()
    assert not hits.distances.any()
    values, engine = prepared("flat")
    hits = engine.search(values[0] + 0.1, Options(**metric))
    for count, radius in enumerate(hits.distances, 1):
        assert len(engine.search(values[0] + 0.1, Options(radius=radius, **metric)).rows) == count


@pytest.mark.parametrize(("metric", "undefined"), [("cosine", 2), ("correlation", 3)])
def test_samples_without_a_direction_are_left_out_and_counted(metric, undefined):
    values = steep(np.random.default_rng(6), 600, 40)
    values[:3], values[3] = 0, 0.1
    engine, options = Engine(values), Options(k=1000, metric=metric)
    for _ in ("plain", "prepared"):
        hits = engine.search(values[9], options, exclude=[0])
        assert (hits.n_undefined, len(hits.rows)) == (undefined, 599 - undefined)
        assert engine.search(values[9], Options(1, metric)).n_undefined == undefined + 1
        with pytest.raises(InvalidInput, match="undefined"):
            engine.search(values[0], options)
        engine.prepare(metric)


@pytest.mark.parametrize("name", ["steep", "short"])
@pytest.mark.parametrize("extra", [{"dims": 5, "c": 0}, {"dims": 5}, {"dims": 10**6}])
def test_pca_chooses_among_principal_components(name, extra):
    values, engine = prepared(name)
    q, mean = queries_for(values, np.random.default_rng(7))[1], values.mean(axis=0, dtype=float)
    axes = np.linalg.svd(values - mean, full_matrices=False)[2][: len(values) - 1]
    distances, rows = brute_force((values - mean) @ axes.T, axes @ (q - mean), Options(**extra))
    hits = engine.search(q, Options(basis="pca", **extra))
    assert (hits.exact, hits.features_used) == (False, min(extra["dims"], len(axes)))
    np.testing.assert_array_equal(hits.rows, rows)
    np.testing.assert_allclose(hits.distances, distances[rows], rtol=1e-6)
    assert check(engine, values, q, Options(basis="pca")).exact


def test_too_many_components_are_refused(monkeypatch):
    monkeypatch.setattr(components, "MAX_COMPONENTS", 5)
    with pytest.raises(TooLarge, match="6 principal components"):
        Engine(prepared("tiny")[0]).search(np.ones(6), Options(basis="pca", dims=2))


def test_a_query_or_filter_of_the_wrong_length_is_refused():
    engine = prepared("tiny")[1]
    with pytest.raises(InvalidInput, match="7 values"):
        engine.search(np.ones(7), Options())
    with pytest.raises(InvalidInput, match="3 of 20"):
        engine.search(np.ones(6), Options(), allowed=np.ones(3, bool))


def test_a_filter_that_keeps_only_distant_samples():
    values, engine = prepared("steep")
    q = values[values[:, 0].argmin()].astype(np.float64)
    check(engine, values, q, Options(), allowed=values[:, 0] > 1)


@pytest.mark.parametrize("metric", METRICS)
def test_outliers_are_found_though_no_stage_holds_them(metric):
    values, engine = prepared("outliers")
    for direction in ("nearest", "farthest"):
        check(engine, values, values[9] + 0.1, Options(direction=direction, **metric), exclude=[0])


def test_thousands_of_tiny_differences_beside_a_large_one_still_count():
    values, q = np.zeros((512, 8000)), np.zeros(8000)
    values[256:, 0], q[0] = 255, 256.5
    values[0, 1:] = 0.49 * 2.0**-16  # each under half of float32's step at the large difference
    values[1:30, 1] = 0.9 * values[0].sum()
    engine = Engine(values)
    engine.prepare("manhattan")
    assert check(engine, values, q, Options(1, "manhattan", "farthest")).rows == [0]


def test_a_radius_among_near_ties_keeps_their_order():
    values, engine = prepared("flat near 1e9")
    q = -values[0]
    for radius in np.sort(distances_to(values, q, Options()))[10::60]:
        check(engine, values, q, Options(k=30, direction="farthest", radius=radius))


def test_measuring_one_table_does_not_hold_up_another(monkeypatch):
    both, measure = threading.Barrier(2, timeout=20), Moments.of

    def measure_together(*arguments):
        both.wait()
        return measure(*arguments)

    values = prepared("tiny")[0]
    monkeypatch.setattr(Moments, "of", measure_together)
    with ThreadPoolExecutor(2) as pool:
        jobs = [
            pool.submit(check, Engine(values), values, values[0], Options(dims=2)) for _ in "ab"
        ]
        assert [job.result().rows[0] for job in jobs] == [0, 0]


def test_threads_search_while_another_prepares():
    values = prepared("steep")[0]
    engine = Engine(values)
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(engine.prepare, "euclidean") for _ in range(2)]
        jobs += [
            pool.submit(check, engine, values, q, Options()) for q in values[:30] + np.float64(0.1)
        ]
        for job in jobs:
            job.result()
    assert engine.is_ready("manhattan")
    assert not engine.is_ready("cosine")
    assert engine.cost(Options()) < Engine(values).cost(Options())


@pytest.mark.parametrize(
    ("options", "accuracy"),
    [({}, 75.5), ({"dims": 800}, 77.5), ({"dims": 100}, 75.5)],
)
def test_leave_one_out_accuracy_on_prostate_samples(options, accuracy):
    values, labels = benchmark_set("singh_prostate")
    found = Engine(values).search_batch(values, Options(k=1, **options), exclude=np.arange(102))
    right = [labels[hits.rows[0]] == label for hits, label in zip(found, labels, strict=True)]
    assert round(100 * np.mean(right), 1) == accuracy
