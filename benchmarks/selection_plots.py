"""Draw the DVLR paper's ablation and convergence figures, for both solvers, into docs/."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.selection_scoring import PAPER_SETS, method_scores, selector
from benchmarks.workloads import labelled

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SOLVERS = {"greedy": "dvlr", "multiplicative": "multiplicative"}


def ablation():
    figure, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
    positions = np.arange(len(PAPER_SETS))
    for axis, (solver, name) in zip(axes, SOLVERS.items(), strict=True):
        for offset, suffix in enumerate(("1", "2", ""), -1):
            accuracy = [method_scores(name + suffix, *labelled(s))[0] for s in PAPER_SETS]
            bars = axis.bar(positions + 0.28 * offset, accuracy, 0.28, label=f"DVLR{suffix}")
            axis.bar_label(bars, fmt="%.1f", fontsize=7)
        axis.set(title=solver, xticks=positions, xticklabels=PAPER_SETS, ylim=(0, 100))
    axes[0].set_ylabel("mean ACC, %")
    axes[0].legend(ncols=3, loc="upper left")
    return figure


def convergence():
    figure, axes = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
    for axis, name in zip(axes, SOLVERS.values(), strict=True):
        for dataset in PAPER_SETS:
            X, y = labelled(dataset)
            losses = selector(name, 100, y).fit(X).objective_
            axis.plot(np.arange(1, len(losses) + 1), losses, label=dataset)
    axes[0].set(title="greedy", xlabel="features added", ylabel="objective_")
    axes[1].set(title="multiplicative", xlabel="iteration", yscale="log")
    axes[0].legend()
    return figure


def main():
    IMAGES.mkdir(exist_ok=True)
    for draw in (ablation, convergence):
        draw().savefig(IMAGES / f"selection-{draw.__name__}.png", dpi=110)


if __name__ == "__main__":
    main()
