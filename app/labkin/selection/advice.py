"""Warnings that a model may describe an artefact rather than the samples."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from labkin.tables.blocks import LARGE, blocks
from labkin.tables.table import Floats, Indices, Table
from labkin.tables.texts import listed

Advice = Iterator[dict[str, str]]


def on_flags(table: Table, flagged: Indices) -> Advice:
    if len(flagged):
        reasons = sorted({str(table.annotations["flag"][column]) for column in flagged})
        yield _warning(
            "flagged_features",
            f"{len(flagged)} feature(s) that the file flags were left out: {_some(reasons)}. "
            "To use one, name it in 'features'.",
        )


def on_variance(view: Floats, names: Sequence[str]) -> Advice:
    """`view` holds the centred values of the features `names`."""
    variances = np.einsum("ij,ij->j", view, view).astype(np.float64)
    order = np.argsort(-variances, kind="stable")
    held = variances[order].cumsum()
    count = int(held.searchsorted(0.8 * held[-1])) + 1
    if held[-1] > 0 and count <= min(50, max(2, len(names) / 10), len(names) / 4):
        yield _warning(
            "dominant_features",
            f"{count} of {len(names)} features hold {held[count - 1] / held[-1]:.0%} of the "
            f"variance and decide the distances: {_some([names[at] for at in order[:count]])}. "
            "Unless that is meant, add a 'log', 'pareto' or 'standardize' step to 'preprocess'.",
        )


def on_samples(table: Table, zeros_missing: bool) -> Advice:
    """Samples with far fewer values than a well-filled one; these form a cluster of their own."""
    n, d = table.values.shape
    measured, nonzero = np.tile(np.bincount(table.limits.rows, minlength=n), (2, 1))
    for rows in blocks(n, d, LARGE):
        present = d - np.count_nonzero(np.isnan(table.values[rows]), axis=1)
        measured[rows] += present
        nonzero[rows] += present - np.count_nonzero(table.values[rows] == 0, axis=1)
    measured = nonzero if zeros_missing else measured
    empty = (measured < np.quantile(measured, 0.75) / 2) | (
        nonzero < np.quantile(nonzero, 0.75) / 10
    )
    if empty.any():
        ids = [table.sample_ids[row] for row in np.flatnonzero(empty)]
        yield _warning(
            "near_empty_samples",
            f"{len(ids)} sample(s) have far fewer values than the others: {_some(ids)}. Selection "
            "may only tell these from the rest. Remove them, or leave them out with 'filter'.",
        )


def on_selected(table: Table, rows: Indices, columns: Indices, zeros_missing: bool) -> Advice:
    """What the raw values in `rows` say against the selected `columns`."""
    raw = table.values[rows]
    zeros, absent = raw == 0, np.isnan(raw)
    lacking = (absent | zeros if zeros_missing else absent).mean(axis=0)[columns] > 0.5
    if names := [table.feature_names[column] for column in columns[lacking]]:
        yield _warning(
            "mostly_missing_features",
            f"{len(names)} selected feature(s) are missing or censored in most samples: "
            f"{_some(names)}. Add a 'drop_missing' step to 'preprocess'.",
        )
    counts = zeros.sum(axis=0)
    zeros_rare = int(np.count_nonzero(counts)) <= len(counts) / 5
    suspects = [] if zeros_missing else columns[counts[columns] >= max(2, len(rows) / 50)]
    dropping = [column for column in suspects if _drops_out(raw[:, column], zeros_rare)]
    if names := [table.feature_names[column] for column in dropping]:
        yield _warning(
            "drop_outs",
            f"{len(names)} selected feature(s) drop to zero in some samples: {_some(names)}. "
            "If zero means not measured, start 'preprocess' with 'zeros_as_missing' and "
            "'drop_missing', or name them in 'exclude_features'.",
        )


def _drops_out(values: Floats, zeros_rare: bool) -> bool:
    """Whether zero is foreign to a feature: far below its values, or rare in so smooth a table."""
    others = values[np.abs(values) > 0]
    distinct = len(np.unique(others))
    if distinct < 8:  # a code or a small count, where zero is one level among others
        return False
    far_below = others.min() > 0 and others.min() / others.max() > 3 * (others / others.max()).std()
    return bool(far_below or (zeros_rare and distinct >= 0.9 * len(others)))


def on_evaluation(evaluation: dict[str, Any]) -> Advice:
    kept = evaluation["neighbors_kept"]
    if kept["selected"] < 2 / 3 * kept["random"]:
        yield _warning(
            "worse_than_random",
            f"The selected features keep {kept['selected']:.0%} of the neighbors, where random "
            f"ones keep {kept['random']:.0%}. Try more features, or another method.",
        )
    if batch := evaluation.get("batch"):
        same, chance = batch["same_batch_neighbors"], batch["same_batch_by_chance"]
        if batch["cluster_agreement"] > 0.5 or same - chance > (1 - chance) / 2:
            step = json.dumps({"step": "center", "by": batch["field"]}, ensure_ascii=False)
            yield _warning(
                "batch_effect",
                f"The selected features follow {batch['field']!r}: {same:.0%} of neighbors share "
                f"it, against {chance:.0%} by chance, and the clusters agree with it by "
                f"{batch['cluster_agreement']:.2f} of 1. Add {step} to 'preprocess'.",
            )


def _warning(code: str, detail: str) -> dict[str, str]:
    return {"code": code, "detail": detail}


def _some(names: Sequence[str]) -> str:
    return listed(names, most=8)
