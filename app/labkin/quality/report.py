"""The quality report: all the checks, on one neighbor graph."""

from typing import Any

import numpy as np

from labkin.quality.claims import identity_errors
from labkin.quality.duplicates import duplicate_threshold, find_duplicates
from labkin.quality.graph import Finding, Graph
from labkin.quality.groups import batch_effect, groups_of
from labkin.quality.labels import check_labels
from labkin.quality.outliers import find_outliers
from labkin.search.classification import Labels
from labkin.search.novelty import FEWEST, has_distance
from labkin.search.options import Metric, Options
from labkin.search.query import imputed_shares
from labkin.search.space import AsUploaded, Space, project
from labkin.tables import as_table
from labkin.tables.blocks import Progress
from labkin.tables.metadata import Metadata
from labkin.tables.table import Table

MOST_LISTED = 1000
_TOO_FEW = {
    "code": "too_few_samples",
    "detail": f"With fewer than {FEWEST} distinct samples, only exact duplicates can be found.",
}


def check(
    X: Any,
    *,
    label: Labels | None = None,
    batch: Labels | None = None,
    metric: Metric = "euclidean",
    space: Space | None = None,
    progress: Progress = lambda _: None,
) -> dict[str, Any]:
    """The report that `/checks` gives, for a `Table`, a data frame or an array.

    `label` and `batch` each name a metadata field, or hold one value a sample. `space` maps raw
    values to those that are compared, as a model's fitted pipeline does.
    """
    Options(metric=metric)
    table: Table = as_table(X)
    metadata = Metadata(table.metadata)
    groups = [groups_of(metadata, field) for field in (label, batch)]
    graph, left_out = _graph(table, space or AsUploaded(table), metric, progress)
    classes, batches = (
        one and one._replace(codes=np.delete(one.codes, list(left_out))) for one in groups
    )
    duplicate, typical = duplicate_threshold(graph)
    outliers, outlier = find_outliers(graph, duplicate)
    conflicts, labels = check_labels(graph, classes) if classes else ([], None)
    findings = {
        "duplicates": find_duplicates(graph, duplicate, typical),
        "outliers": outliers,
        "label_conflicts": conflicts,
        "left_out": [{"id": table.sample_ids[row], "detail": why} for row, why in left_out.items()],
    }
    return {
        "metric": metric,
        "n_samples": len(graph.ids),
        "n_features": graph.values.shape[1],
        "typical_distance": typical,
        "duplicate_threshold": duplicate,
        "outlier_threshold": outlier,
        "counts": {name: len(found) for name, found in findings.items()},
        **{name: found[:MOST_LISTED] for name, found in findings.items()},
        "labels": labels and _field(label, "label") | labels,
        "batch_effect": batches and _field(batch, "batch") | batch_effect(graph, batches, classes),
        "identity": classes and identity_errors(graph, classes),
        "warnings": [_TOO_FEW] if outlier is None else [],
    }


def _graph(
    table: Table, space: Space, metric: Metric, progress: Progress
) -> tuple[Graph, dict[int, str]]:
    """The graph of the samples that can be compared, and the cause for each one that cannot."""
    values, refused = project(space, table)
    imputed = np.array(imputed_shares(table.values, space.required))
    undefined = f"It is zero or constant, so it has no {metric} distance."
    left_out = (
        dict.fromkeys(np.flatnonzero(~has_distance(values, metric)).tolist(), undefined)
        | dict.fromkeys(np.flatnonzero(imputed == 1).tolist(), "It has no measured values.")
        | refused
    )
    rows = np.delete(np.arange(len(values)), list(left_out))
    ids = [table.sample_ids[row] for row in rows]
    kept = values[rows] if left_out else values
    graph = Graph(kept, ids, imputed[rows], metric, lambda share: progress(0.9 * share))
    return graph, dict(sorted(left_out.items()))


def _field(labels: Labels | None, otherwise: str) -> Finding:
    return {"field": labels if isinstance(labels, str) else otherwise}
