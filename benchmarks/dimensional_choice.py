"""Tahmoush and Samet's experiment: leave-one-out classification against the number of dimensions.

python -m benchmarks.dimensional_choice DATASET
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.workloads import labelled
from labkin.search.engine import Engine
from labkin.search.options import Options

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COUNTS = 5, 10, 25, 50, 100, 200, 800, 3200
NEAREST, FARTHEST = "UL, dimensional choice", "farthest"


def neighbor(engine, labels, q, **options):
    """The class of the nearest sample, or the class that the farthest is not in."""
    label = labels[engine.search(q, Options(k=1, **options)).rows[0]]
    return 1 - label if options.get("direction") == "farthest" else label


def combined(engine, labels, q, **options):
    """The 5 nearest vote for their class by 1/distance^2, the 5 farthest against by distance^2."""
    score = 0.0
    for direction, sign in ("nearest", 1), ("farthest", -1):
        hits = engine.search(q, Options(k=5, direction=direction, **options))
        weights = np.maximum(hits.distances, 1e-9) ** (-2 * sign)
        score += sign * weights @ (2 * labels[hits.rows] - 1) / weights.sum()
    return int(score > 0)


def signal_to_noise_order(values, labels):
    first, second = values[labels == 0], values[labels == 1]
    spread = first.std(axis=0) + second.std(axis=0)
    return np.argsort(-np.abs(first.mean(axis=0) - second.mean(axis=0)) / (spread + 1e-12))


def svm(scaled, labels, q, degree):
    """Fit on standardised features, and return the classifier of `q`."""

    def kernel(products):
        return products if degree == 1 else (products / scaled.shape[1] + 1) ** degree

    model = SVC(kernel="precomputed").fit(kernel(scaled @ scaled.T), labels)
    return lambda: model.predict(kernel(scaled @ q)[None])[0]


def classifiers(values, labels, q):
    """Yield (method, dimensions, classify), having learnt from `values` and `labels` only."""
    engine, order = Engine(values), signal_to_noise_order(values, labels)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-12
    scaled, scaled_q = ((values - mean) / spread)[:, order], ((q - mean) / spread)[order]
    ask = partial(neighbor, engine, labels, q)
    ask(dims=1, basis="pca")  # finds the moments and the components
    for count in (*COUNTS, values.shape[1]):
        choice = {"metric": "ul", "l": count, "dims": count}
        yield NEAREST, count, partial(ask, **choice)
        yield "UL over all features", count, partial(ask, metric="ul", l=count)
        yield "features by variance", count, partial(ask, dims=count, c=0)
        yield "PCA nearest", count, partial(ask, dims=count, basis="pca", c=0)
        yield "PCA, dimensional choice", count, partial(ask, dims=count, basis="pca")
        yield FARTHEST, count, partial(ask, direction="farthest", **choice)
        yield "nearest and farthest", count, partial(combined, engine, labels, q, **choice)
        fold = scaled[:, :count], labels, scaled_q[:count]
        yield "linear SVM", count, svm(*fold, degree=1)
        yield "cubic SVM", count, svm(*fold, degree=3)


def leave_one_out(values, labels):
    """For each method and number of dimensions, every sample's predicted class and time in ms."""
    outcomes = defaultdict(lambda: defaultdict(list))
    for row, q in enumerate(values.astype(np.float64)):
        fold = np.delete(values, row, axis=0), np.delete(labels, row)
        for method, count, classify in classifiers(*fold, q):
            start = time.perf_counter()
            outcomes[method][count].append((classify(), 1e3 * (time.perf_counter() - start)))
    return {method: np.array([*runs.values()]) for method, runs in outcomes.items()}


def measures(outcome, labels):
    right = 100 * (outcome[..., 0] == labels)
    return {
        "accuracy, %": right.mean(axis=1),
        "sensitivity, %": right[:, labels == 1].mean(axis=1),
        "specificity, %": right[:, labels == 0].mean(axis=1),
        "time, ms": np.median(outcome[..., 1], axis=1),
    }


def draw(results, counts, dataset):
    figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    for method, measured in results.items():
        for axis, (measure, figures) in zip(axes.flat, measured.items(), strict=True):
            axis.semilogx(counts, figures, marker=".", label=method)
            axis.set(xlabel="dimensions", ylabel=measure)
    axes[1, 1].set_yscale("log")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), ncols=3, loc="outside lower center")
    figure.suptitle(dataset)
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / f"dimensional-choice-{dataset}.png", dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=["singh_prostate", "arcene"])
    dataset = parser.parse_args().dataset
    values, labels = labelled(dataset)
    with threadpool_limits(1):
        outcomes = leave_one_out(values, labels)
    results = {method: measures(outcome, labels) for method, outcome in outcomes.items()}
    counts = *COUNTS, values.shape[1]
    for measure in results[NEAREST]:
        print(f"\n| {measure} |", " | ".join(map(str, counts)), "|")
        for method, measured in results.items():
            print(f"| {method} |", " | ".join(f"{x:.3g}" for x in measured[measure]), "|")
    near, far = (
        outcomes[method][COUNTS.index(800), :, 0] != labels for method in (NEAREST, FARTHEST)
    )
    print(f"\nErrors at 800: nearest {near.sum()}, farthest {far.sum()}, both {(near & far).sum()}")
    draw(results, counts, dataset)


if __name__ == "__main__":
    main()
