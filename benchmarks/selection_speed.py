"""Seconds to select 100 features on one thread, beside skfeature's MCFS; memory on large tables."""

import tracemalloc
import warnings
from functools import partial
from statistics import geometric_mean
from timeit import repeat

import numpy as np
from skfeature.function.sparse_learning_based.MCFS import mcfs
from threadpoolctl import threadpool_limits

from benchmarks.selection_scoring import SETS, print_header, print_row
from benchmarks.workloads import fashion, labelled, wide
from labkin.selection import DVLR

COUNT = 100


def dvlr_ranking(X, n_clusters=None):
    return DVLR(COUNT, n_clusters).fit(X).ranked_features_


def mcfs_ranking(X, n_clusters):
    with warnings.catch_warnings(action="ignore"):  # LARS reports each collinear feature
        ranking = mcfs(X.copy(), n_selected_features=COUNT, n_clusters=n_clusters, mode="index")
    return ranking[:COUNT]


def seconds(rank, *arguments, runs=3):
    def run():
        assert len(np.unique(rank(*arguments))) == COUNT

    return min(repeat(run, number=1, repeat=runs))


def added_bytes(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def compare():
    print_header("set", "shape", "DVLR, ms", "MCFS, ms", "ratio")
    ratios = []
    for name in SETS:
        X, y = labelled(name)
        classes = len(np.unique(y))
        ours = seconds(dvlr_ranking, X, classes)
        theirs = min(seconds(mcfs_ranking, X.astype(kind), classes) for kind in ("f4", "f8"))
        ratios.append(theirs / ours)
        shape = f"{len(X):,} x {X.shape[1]:,}"
        print_row(name, shape, f"{1e3 * ours:.0f}", f"{1e3 * theirs:.0f}", f"{ratios[-1]:.1f}")
    print_row("geometric mean", "", "", "", f"{geometric_mean(ratios):.1f}")


def scale():
    print_header("table", "shape", "seconds", "added memory / float32 size")
    tables = {
        "singh_prostate": lambda: labelled("singh_prostate")[0],
        "Fashion-MNIST": fashion,
        "wide": wide,
    }
    for name, load in tables.items():
        X = load()
        memory = added_bytes(partial(dvlr_ranking, X)) / X.nbytes
        shape = f"{len(X):,} x {X.shape[1]:,}"
        print_row(name, shape, f"{seconds(dvlr_ranking, X, runs=2):.2f}", f"{memory:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        compare()
        print()
        scale()
