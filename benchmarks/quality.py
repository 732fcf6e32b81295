"""Faults planted in public data, and how many of them the quality checks find.

python -m benchmarks.quality faults [SET ...]
python -m benchmarks.quality held-out
python -m benchmarks.quality identity
python -m benchmarks.quality speed
"""

import re
import sys
import time
from collections import defaultdict

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.workloads import DATA, fashion, labelled
from labkin import Index, read_table
from labkin.quality import check
from labkin.search.options import Options
from labkin.search.query import Scope

TUNED_ON = ("khan", "su", "christensen", "lymphoma", "coil20", "isolet")
SEEDS = range(10)
ROUND_OBJECTS = {"coil20": (11, 14, 15, 16, 17)}  # cups, a tub, a bottle and a pot on a turntable


def some(rng, n, share):
    return rng.choice(n, max(1, round(share * n)), replace=False)


def listed(findings):
    return {int(one["id"]) for one in findings}


def unmatched(index, q=None, sample=None):
    answer = index.probe(q, sample, None, Scope()).answer(Options(k=1))
    return index.reference.judge(answer, Options(k=1)).no_close_match


def copies_found(X, rng):
    rows = some(rng, len(X), 0.02)
    copies = X[rows] + 0.05 * X.std(axis=0) * rng.standard_normal(X[rows].shape, np.float32)
    pairs = [one["ids"] for one in check(np.vstack([X, copies]))["duplicates"]]
    return [[str(row), str(copy)] in pairs for copy, row in enumerate(rows, len(X))]


def shuffles_found(X, rng):
    """Whether each is an outlier in the table, and has no close match among the other samples."""
    rows, faulty = some(rng, len(X), 0.02), X.copy()
    faulty[rows] = rng.permuted(X[rows], axis=1)
    outliers, others = listed(check(faulty)["outliers"]), Index(np.delete(X, rows, axis=0))
    return [row in outliers for row in rows], [unmatched(others, q) for q in faulty[rows]]


def changes_found(X, y, rng):
    rows, changed = some(rng, len(X), 0.05), y.copy()
    changed[rows] = [rng.choice(np.setdiff1d(y, [y[row]])) for row in rows]
    conflicts = listed(check(X, label=changed)["label_conflicts"])
    return [row in conflicts for row in rows]


def false_alarms(X, y, round_objects):
    """For each sample, whether it is named. Identical samples and round objects have true twins."""
    report, rows = check(X, label=y), np.arange(len(X))
    pairs = [[int(id) for id in pair["ids"]] for pair in report["duplicates"]]
    false_pairs = [
        (a, b)
        for a, b in pairs
        if (X[a] != X[b]).any() and not (y[a] == y[b] and y[a] in round_objects)
    ]
    unseen = []
    for fold in np.array_split(np.random.default_rng(0).permutation(rows), 10):
        others = Index(np.delete(X, fold, axis=0))
        unseen += [unmatched(others, q) for q in X[fold]]
    return {
        "false outliers": np.isin(rows, list(listed(report["outliers"]))),
        "false no match": unseen,
        "false duplicates": np.isin(rows, false_pairs),
        "with true twins": np.isin(rows, pairs),
        "false conflicts": np.isin(rows, list(listed(report["label_conflicts"]))),
    }


def outcomes(name):
    X, y = labelled(name)
    found = defaultdict(list)
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        found["copies"] += copies_found(X, rng)
        as_outliers, as_queries = shuffles_found(X, rng)
        found["shuffled: outlier"] += as_outliers
        found["shuffled: no match"] += as_queries
        found["changed labels"] += changes_found(X, y, rng)
    return found | false_alarms(X, y, ROUND_OBJECTS.get(name, ()))


def faults(*names):
    pooled = defaultdict(list)
    for name in names or TUNED_ON:
        found = outcomes(name)
        if not pooled:
            print("| set |", " | ".join(found), "|")
        for column, hits in found.items():
            pooled[column].extend(hits)
        print_shares(name, found)
    print_shares("pooled", pooled)


def print_shares(name, found):
    cells = (f"{100 * np.mean(hits):.1f}" for hits in found.values())
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def held_out():
    faults(*sorted({path.stem for path in DATA.glob("benchmarks/*.npz")} - {*TUNED_ON}))


def identity():
    table = read_table(DATA / "lab-files" / "ir_honey_semicolon.csv")
    materials = [re.sub(r" |[a-z]?(#\d+)?$", "", id) for id in table.sample_ids]
    errors = check(table, label=materials)["identity"]
    print(f"{len(materials)} spectra of {len(set(materials))} materials")
    for claims in ("true_claims", "false_claims"):
        total = errors[claims].pop("total")
        print(claims, *(f"{n} {how} ({n / total:.2%})" for how, n in errors[claims].items()))


def speed():
    X = fashion()
    check(X[:3000])  # compiles the kernels
    started = time.perf_counter()
    report = check(X)
    checked = time.perf_counter()
    distances, _ = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(X).kneighbors()
    ours, theirs = checked - started, time.perf_counter() - checked
    for outlier in report["outliers"]:
        assert np.isclose(distances[int(outlier["id"])], outlier["distance"], 1e-4).any()
    assert np.isclose(report["typical_distance"], np.median(distances[:, 0]), 1e-4)
    print(f"check {ours:.1f} s, scikit-learn's graph {theirs:.1f} s: {theirs / ours:.1f}x")
    print(report["counts"])


if __name__ == "__main__":
    commands = {"faults": faults, "held-out": held_out, "identity": identity, "speed": speed}
    commands[sys.argv[1]](*sys.argv[2:])
