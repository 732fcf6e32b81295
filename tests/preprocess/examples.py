"""Small tables and fitted steps to test with."""

import numpy as np
from pydantic import TypeAdapter

from labkin.preprocess import Step, prepare
from labkin.tables.table import NO_LIMITS, Limits, Table


def table_of(values, censored=(), annotations=None, **fields):
    """`censored` lists (row, column, above, limit); `fields` give one value a sample."""
    values = np.array(values, dtype=np.result_type(np.asarray(values), np.float32), order="C")
    n, d = values.shape
    limits = Limits._make(map(np.array, zip(*censored, strict=True))) if censored else NO_LIMITS
    values[limits.rows, limits.columns] = np.nan
    columns = {name: np.array(field, object).tolist() for name, field in fields.items()}
    metadata = [{name: field[row] for name, field in columns.items()} for row in range(n)]
    ids, names = [f"s{row}" for row in range(n)], [f"f{column}" for column in range(d)]
    return Table(values, ids, names, metadata, limits, annotations or {})


def steps_of(*steps):
    listed = [{"step": step} if isinstance(step, str) else step for step in steps]
    return TypeAdapter(list[Step]).validate_python(listed)


def prepared(table, *steps):
    return prepare(table, steps_of(*steps), np.arange(table.values.shape[1]))


def fitted(table, *steps):
    result = prepared(table, *steps)
    return result.pipeline(result.columns[result.varying])


def positive(n=12, d=30, seed=0):
    return np.random.default_rng(seed).lognormal(size=(n, d))


def cohort(n=60, d=80, informative=10, seed=0):
    """Three classes that differ in the first `informative` features."""
    rng = np.random.default_rng(seed)
    classes = np.arange(n) % 3
    values = rng.normal(20, 1, (n, d))
    values[:, :informative] += 4 * np.eye(3)[classes][:, np.arange(informative) % 3]
    return values, classes
