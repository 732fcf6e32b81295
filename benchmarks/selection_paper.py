"""The DVLR paper's tables 1 and 2: python -m benchmarks.selection_paper [SELECTOR ...]"""

import sys

import numpy as np

from benchmarks.selection_scoring import (
    PAPER_SETS,
    clustering_scores,
    print_header,
    print_row,
    selector,
)
from benchmarks.workloads import labelled

SELECTORS = ("all", "laplacian", "mcfs", "sgfs", "ldssl", "multiplicative", "dvlr")
COUNTS = range(20, 101, 10)
RUNS = 40


def subsets(name, X, y):
    if name == "all":
        return [X]
    if name == "mcfs":  # the only ranking that depends on how many features are asked for
        return [selector(name, count, y).fit_transform(X) for count in COUNTS]
    ranking = selector(name, max(COUNTS), y).fit(X).ranked_features_
    return [X[:, ranking[:count]] for count in COUNTS]


def cell(name, X, y):
    """For ACC and NMI: the best run at any count, and in brackets the best count's mean run."""
    scores = np.array([clustering_scores(values, y, RUNS) for values in subsets(name, X, y)])
    pairs = zip(scores.max(axis=(0, 1)), scores.mean(axis=1).max(axis=0), strict=True)
    return " / ".join(f"{best:.1f} ({mean:.1f})" for best, mean in pairs)


def main():
    print_header("ACC / NMI", *PAPER_SETS)
    for name in sys.argv[1:] or SELECTORS:
        print_row(name, *(cell(name, *labelled(dataset)) for dataset in PAPER_SETS))


if __name__ == "__main__":
    main()
