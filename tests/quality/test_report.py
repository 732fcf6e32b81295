import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labkin import Index, Table
from labkin.api.checks import Report
from labkin.errors import InvalidInput
from labkin.quality import check
from labkin.quality.report import MOST_LISTED
from tests.shared import benchmark_set

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "correlation"]


def clusters(n=120, n_classes=4, width=50, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % n_classes
    return rng.normal(0, 3, (n_classes, width))[labels] + rng.normal(size=(n, width)), labels


def ids(findings):
    return [int(one["id"]) for one in findings]


@pytest.mark.parametrize("metric", METRICS)
def test_planted_faults_come_first_with_their_true_distances(metric):
    X, y = clusters()
    rng = np.random.default_rng(1)
    X[4], X[9], X[30], y[50] = X[0], X[5] + rng.normal(0, 0.1, 50), rng.permutation(X[30]), 0
    report = check(X, label=y, metric=metric)
    distances = cdist(X, X, "cityblock" if metric == "manhattan" else metric)
    exact, rerun = report["duplicates"]
    assert (exact["ids"], exact["exact"], rerun["ids"]) == (["0", "4"], True, ["5", "9"])
    assert rerun["distance"] == pytest.approx(distances[5, 9])
    assert report["outliers"][0]["id"] == "30"
    assert report["outliers"][0]["distance"] == pytest.approx(np.sort(distances[30])[1])
    [conflict] = [one for one in report["label_conflicts"] if one["id"] != "30"]
    assert (conflict["id"], conflict["label"], conflict["suggested"]) == ("50", 0, 2)
    assert ids(conflict["neighbors"]) == np.argsort(distances[50])[1:6].tolist()


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_units_change_no_finding(scale):
    X, y = clusters()
    X[1], X[2] = X[5] + 0.01, 3 * X[2]
    plain, scaled = check(X, label=y), check(X * scale, label=y)
    assert plain["counts"] == scaled["counts"]
    assert (plain["identity"], ids(plain["outliers"])) == (
        scaled["identity"],
        ids(scaled["outliers"]),
    )


@pytest.mark.parametrize("width", [1, 2, 5, 300])
def test_plain_noise_raises_few_alarms_in_any_dimension(width):
    X = np.random.default_rng(width).normal(size=(1000, width))
    counts = check(X)["counts"]
    assert 2 * counts["duplicates"] <= 20
    assert counts["outliers"] <= 20 + 20 * (width <= 2)  # a line's or a plane's far ends


def test_replicates_are_ordinary_neighbors_and_a_swap_among_them_shows():
    X, y = clusters(n=90, n_classes=30)
    y[[0, 1]] = 1, 0
    report = check(X, label=y)
    assert (report["duplicates"], sorted(ids(report["label_conflicts"]))) == ([], [0, 1])


def test_failed_runs_cannot_hide_behind_each_other():
    X, _ = clusters()
    X[[0, 4, 8]] += 20
    X[[1, 2]] = -20
    reasons = {one["id"]: one["reason"] for one in check(X)["outliers"][:5]}
    assert reasons == dict.fromkeys("048", "small_group") | dict.fromkeys("12", "isolated")


def test_a_shuffled_expression_profile_is_an_outlier():
    X, _ = benchmark_set("lymphoma")
    rng, found = np.random.default_rng(0), []
    for row in range(0, 96, 10):
        faulty = X.copy()
        faulty[row] = rng.permutation(X[row])
        found.append(row in ids(check(faulty)["outliers"]))
    assert sum(found) >= 9


def test_labels_that_do_not_follow_the_data_get_no_conflicts():
    X, y = clusters()
    report = check(X, label=np.random.default_rng(0).permutation(y))
    assert (report["labels"]["follow_data"], report["label_conflicts"]) == (False, [])


def test_labels_that_are_disputed_wholesale_are_not_judged():
    """As in a screen, where a few compounds have an effect and the others look alike."""
    rng, y = np.random.default_rng(0), np.arange(240) // 24
    effects = 50 * rng.normal(size=(10, 10)) * (np.arange(10) < 3)[:, None]
    report = check(effects[y] + rng.normal(size=(240, 10)), label=y)
    assert report["labels"]["strength"] > 0.2
    assert (report["labels"]["follow_data"], report["label_conflicts"]) == (False, [])


def test_a_batch_effect_is_told_from_chance_and_from_the_labels():
    X, y = clusters()
    days = np.arange(120) // 40
    assert check(X, batch=days)["batch_effect"]["level"] == "none"
    shifted = check(X + days[:, None], label=y, batch=days)["batch_effect"]
    assert shifted["level"] == "strong"
    assert shifted["same_batch_by_chance"] == pytest.approx(39 / 119, abs=0.02)
    assert shifted["strength_within_labels"] > 0.5
    confounded = check(X, label=y, batch=y // 2)["batch_effect"]
    assert (confounded["level"], confounded["strength_within_labels"]) == ("strong", 0)
    assert "cannot be told apart" in confounded["detail"]


def test_identity_errors_are_those_of_classify():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 9, 30)
    X = rng.normal(size=(9, 4))[y] + rng.normal(0, 0.5, (30, 4))
    index, errors = Index(X), check(X, label=y)["identity"]
    verdicts = {True: [], False: []}
    for row, claim in ((row, claim) for row in range(30) for claim in set(y.tolist())):
        identity = index.classify(sample=row, label=y, expected=claim).identity
        if identity.expected_distance is not None:
            verdicts[bool(claim == y[row])].append(identity.verdict)
    for name, found in (("true_claims", verdicts[True]), ("false_claims", verdicts[False])):
        counts = [len(found), *map(found.count, ("pass", "inconclusive", "fail"))]
        assert list(errors[name].values()) == counts
    assert errors["false_accepts"] == verdicts[False].count("pass") > 0
    assert errors["false_rejects"] == verdicts[True].count("fail") > 0


def test_samples_without_a_place_are_left_out_and_gaps_are_shown():
    X, y = clusters()
    X[0], X[1], X[2, :10] = np.nan, 0, np.nan
    X[6] = X[2]
    table = Table(X, [*map(str, range(120))], [*map(str, range(50))], [{"y": int(v)} for v in y])
    report = check(table, label="y", metric="cosine")
    assert (ids(report["left_out"]), report["n_samples"]) == ([0, 1], 118)
    assert [(pair["ids"], pair["imputed"]) for pair in report["duplicates"]] == [(["2", "6"], 0.2)]
    assert report["label_conflicts"] == []


def test_lists_are_cut_but_counted():
    report = check(np.ones((MOST_LISTED + 50, 3)))
    assert (len(report["duplicates"]), report["counts"]["duplicates"]) == (1000, 1049)


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.filterwarnings("error")
def test_tiny_and_degenerate_tables_give_a_valid_report(seed):
    rng = np.random.default_rng(seed)
    n, width = rng.choice([1, 2, 3, 4, 6, 12, 60]), rng.choice([1, 2, 5])
    X = rng.integers(0, rng.choice([1, 2, 9]), (n, width)) * rng.choice([1e-200, 1, 1e200])
    X[rng.random(X.shape) < rng.choice([0, 0.4])] = np.nan
    X[0, 0] = 0
    labels = ["a", "a", "b", *rng.choice(["a", "b", "c", None], n)][:n] if n > 2 else None
    report = check(X, label=labels, batch=labels, metric=rng.choice(METRICS).item())
    Report.model_validate(report | {"dataset": "", "version": 1, "model": None})
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert report["n_samples"] + report["counts"]["left_out"] == n


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"label": [1, 2]}, "one label for each of the 120"),
        ({"label": "kind"}, "no metadata field"),
        ({"batch": range(120)}, "another value for every sample"),
        ({"metric": "euclid"}, "use one of"),
    ],
)
def test_bad_arguments_are_refused(keywords, cause):
    with pytest.raises(InvalidInput, match=cause):
        check(clusters()[0], **keywords)
