"""ACC / NMI / 1-NN of the selectors: python -m benchmarks.selection [SELECTOR ...] [--sets ...]"""

import argparse
import gzip

import numpy as np

from benchmarks.selection_scoring import (
    SETS,
    VARIANTS,
    joined,
    method_scores,
    print_header,
    print_row,
)
from benchmarks.workloads import FASHION, fashion, labelled
from labkin.selection import METHODS


def load(name):
    """The values to score, their labels, and the values to select on."""
    if name == "fashion":
        labels = gzip.decompress((FASHION / "t10k-labels-idx1-ubyte.gz").read_bytes())
        return fashion("t10k"), np.frombuffer(labels, np.uint8, offset=8), fashion("train")
    X, y = labelled(name)
    return X, y, X


def main():
    unsupervised = [name for name, method in METHODS.items() if not method.supervised]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("selectors", nargs="*", default=[*unsupervised, *VARIANTS])
    parser.add_argument("--sets", nargs="+", default=SETS)
    arguments = parser.parse_args()

    print_header("set", *arguments.selectors)
    scores = []
    for name in arguments.sets:
        data = load(name)
        scores.append([method_scores(selector, *data) for selector in arguments.selectors])
        print_row(name, *map(joined, scores[-1]))
    print_row("mean", *map(joined, np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
