"""A made-up cohort for the demo, since no dependency ships a real wide table."""

from pathlib import Path

import numpy as np

from labkin.tables.export import export_table
from labkin.tables.table import Record, Table

SUBTYPES = ("A", "B", "C", "D")
N_SAMPLES, N_FEATURES, MARKERS_EACH = 200, 4000, 25


def write_cohort(path: Path) -> set[str]:
    """Save log-scale protein levels as CSV. Returns the markers: each is raised in one subtype."""
    random = np.random.default_rng(0)
    subtypes = random.integers(len(SUBTYPES), size=N_SAMPLES)
    markers = random.choice(N_FEATURES, (len(SUBTYPES), MARKERS_EACH), replace=False)
    values = random.normal(random.uniform(6, 14, N_FEATURES), 1, (N_SAMPLES, N_FEATURES))
    effects = random.uniform(1.5, 2.5, markers.shape)
    values[np.arange(N_SAMPLES)[:, None], markers[subtypes]] += effects[subtypes]
    ids = [f"S-{number:03}" for number in range(1, N_SAMPLES + 1)]
    names = [f"P{number:04}" for number in range(1, N_FEATURES + 1)]
    metadata: list[Record] = [{"subtype": SUBTYPES[subtype]} for subtype in subtypes]
    with path.open("xb") as file:
        file.writelines(export_table(Table(values.round(2), ids, names, metadata), "csv"))
    return {names[column] for column in markers.ravel()}
