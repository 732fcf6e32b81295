"""What each kind of job computes. This runs in a child process, and touches no database."""

import platform
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import orjson
from xxhash import xxh3_128

from labkin import quality
from labkin.preprocess import Pipeline
from labkin.search.space import AsUploaded
from labkin.selection.fitting import fit_model
from labkin.service.models import Selection
from labkin.store.schema import Document, JobKind
from labkin.store.snapshot import Snapshot
from labkin.tables.blocks import Progress
from labkin.tables.table import Table
from labkin_workers.orders import Order

_VERSIONS = {"python": platform.python_version()} | {
    name: version(name) for name in ("labkin", "numpy", "scipy", "scikit-learn")
}


def carry_out(order: Order, progress: Progress) -> Document:
    snapshot = Snapshot(order.dataset, order.paths.__getitem__)
    return _TASKS[order.kind](order, snapshot, progress)


def select(order: Order, snapshot: Snapshot, progress: Progress) -> Document:
    table = snapshot.stack.whole()
    pipeline, document = fit_model(table, Selection(**order.request), progress)
    pipeline.save(order.output)
    provenance = {
        "dataset_version": order.dataset.version,
        "content_hash": content_hash(table),
        "request": order.request,
        "parameters": document["parameters"],
        "seed": document["seed"],
        "versions": _VERSIONS,
    }
    return document | {"dataset_version": order.dataset.version, "provenance": provenance}


def check(order: Order, snapshot: Snapshot, progress: Progress) -> Document:
    table, request = snapshot.stack.whole(), order.request
    as_uploaded = AsUploaded(table, snapshot.features.fill)
    report = quality.check(
        table,
        label=request["label"],
        batch=request["batch"],
        metric=request["metric"],
        space=Pipeline.load(order.pipeline) if order.pipeline else as_uploaded,
        progress=progress,
    )
    dataset = order.dataset
    return {"dataset": dataset.name, "version": dataset.version, "model": request["model"]} | report


def content_hash(table: Table) -> str:
    """A hash of the ids, names, metadata and cells."""
    found = xxh3_128(orjson.dumps([table.sample_ids, table.feature_names, table.metadata]))
    in_order = np.lexsort((table.limits.columns, table.limits.rows))
    for array in (table.values, *(part[in_order] for part in table.limits)):
        found.update(np.ascontiguousarray(array).data)
    return f"xxh128:{found.hexdigest()}"


_TASKS: dict[JobKind, Callable[[Order, Snapshot, Progress], Document]] = {
    "select": select,
    "check": check,
}
