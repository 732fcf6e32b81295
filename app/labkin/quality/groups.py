"""The groups that a check compares, and how strongly neighbors follow the batch."""

import numpy as np

from labkin.errors import InvalidInput
from labkin.quality.graph import Finding, Graph
from labkin.search.agreement import Agreement
from labkin.search.classification import Labels, column_of
from labkin.tables.metadata import Column, Metadata

_WEAK, _STRONG = 0.05, 0.4


def groups_of(metadata: Metadata, labels: Labels | None) -> Column | None:
    """The groups that `labels` gives, refused unless there is something to compare."""
    if labels is None:
        return None
    groups = column_of(metadata, labels)
    sizes = np.bincount(groups.codes[groups.codes >= 0])
    if len(sizes) < 2 or sizes.max() < 2:
        what = f"The field {labels!r}" if isinstance(labels, str) else "The list of labels"
        cause = "fewer than two values" if len(sizes) < 2 else "another value for every sample"
        raise InvalidInput(
            f"{what} has {cause}, so there is nothing to compare. "
            "Name a field that groups the samples, or leave it out."
        )
    return groups


def batch_effect(graph: Graph, batches: Column, classes: Column | None) -> Finding:
    found = Agreement.of(graph.neighbors, batches.codes)
    level, detail = "none", f"No batch effect shows: {found.told('batch')}"
    if found.significant and found.strength >= _WEAK:
        level = "strong" if found.strength >= _STRONG else "weak"
        detail = f"There is a {level} batch effect: {found.told('batch')}"
    within = classes and Agreement.of(graph.neighbors, batches.codes, classes.codes)
    if within and level != "none" and not within.significant:
        detail += " The batches go with the labels, so the two effects cannot be told apart."
    return {
        "level": level,
        "same_batch_neighbors": found.same,
        "same_batch_by_chance": found.by_chance,
        "strength": found.strength,
        "strength_within_labels": within.strength if within else None,
        "detail": detail,
    }
