"""Score the greedy solver on each set with the constants that the other thirteen choose."""

from itertools import product
from unittest.mock import patch

import numpy as np

from benchmarks.selection_scoring import SETS, joined, method_scores, print_header, print_row
from benchmarks.workloads import labelled
from labkin.selection import geometry, greedy

GRID = list(product((0.1, 0.2), (10, 20, 30), (0.1, 0.2)))


def grid_scores(X, y):
    scores = []
    for saturation, tolerance, growth in GRID:
        with (
            patch.object(geometry, "SATURATION", saturation),
            patch.multiple(greedy, TOLERANCE=tolerance, GROWTH=growth),
        ):
            scores.append(method_scores("dvlr", X, y))
    return scores


def best_setting(scores):
    """The position in GRID of the best mean of ACC, NMI and 1-NN over the sets."""
    return scores.mean(axis=(0, 2)).argmax()


def main():
    scores = np.array([grid_scores(*labelled(name)) for name in SETS])
    print_header("left out", "saturation, tolerance, growth", "ACC / NMI / 1-NN")
    left_out = []
    for position, name in enumerate(SETS):
        chosen = best_setting(np.delete(scores, position, axis=0))
        left_out.append(scores[position, chosen])
        print_row(name, GRID[chosen], joined(left_out[-1]))
    print_row("mean", "", joined(np.mean(left_out, axis=0)))
    print()
    print_header("saturation, tolerance, growth", "mean over all sets")
    for setting, means in zip(GRID, scores.mean(axis=0), strict=True):
        print_row(setting, joined(means))


if __name__ == "__main__":
    main()
