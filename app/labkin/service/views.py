"""What there is to look at: metadata fields, a map of samples, their profiles, and findings."""

import numpy as np
from pydantic import Field

from labkin.errors import Conflict, InvalidInput, NotFound
from labkin.search.novelty import drawn
from labkin.search.plane import lay_out
from labkin.service import jobs
from labkin.service.call import Call
from labkin.service.neighbors import Searcher
from labkin.service.queries import DefaultMetric, Input, Search
from labkin.store.schema import Document
from labkin.tables.metadata import Column

MOST_MAPPED = 100_000
MOST_PROFILES = 20
_FINDINGS = {
    "duplicates": "duplicate",
    "outliers": "outlier",
    "label_conflicts": "label_conflict",
    "left_out": "left_out",
}


class View(Input):
    model: str | None = Field(
        None, description="A model's id, an alias or `latest`: its features, after preprocessing."
    )


class MapView(View):
    metric: DefaultMetric | None = Field(
        None, description="By default the model's, or the dataset's."
    )
    field: str | None = Field(None, description="A metadata field to give for each sample.")


class ProfileView(View):
    sample: list[str] = Field(max_length=MOST_PROFILES, description="The samples' ids.")


def fields(call: Call, name: str) -> list[Document]:
    metadata = call.server.indexes.snapshot(call.dataset(name)).stack.metadata
    return [{"name": field} | _summary(metadata.column(field)) for field in metadata.fields]


def sample_map(call: Call, name: str, view: MapView) -> Document:
    searcher = Searcher(call, Search(dataset=name, model=view.model, metric=view.metric, k=1))
    index, metric = searcher.index, searcher.options.metric
    samples = index.samples
    if view.field is not None:
        samples.metadata.column(view.field)  # refuses an unknown field
    searched = samples.rows[np.isin(samples.rows, list(index.refused), invert=True)]
    if not len(searched):
        raise InvalidInput("The model's preprocessing takes none of the stored samples.")
    rows = drawn(searched, MOST_MAPPED)
    points, explained = lay_out(index.engine.take, rows, metric)
    x, y = points.T.tolist()
    records = samples.metadata.records
    return {
        "metric": metric,
        "n_samples": len(searched),
        "explained": explained.tolist(),
        "sample_ids": [samples.sample_ids[row] for row in rows],
        "x": x,
        "y": y,
        "values": None if view.field is None else [records[row].get(view.field) for row in rows],
    }


def profiles(call: Call, name: str, view: ProfileView) -> Document:
    index = call.server.indexes.load(*call.dataset_and_model(name, view.model)).index
    rows = index.samples.rows_of(view.sample)
    for row in index.refused.keys() & rows.tolist():
        raise InvalidInput(index.refused[row])
    order = np.argsort(index.features.space.columns)
    return {
        "sample_ids": view.sample,
        "feature_names": [index.features.searched_name(column) for column in order.tolist()],
        "metadata": [index.samples.metadata.records[row] for row in rows],
        "values": index.engine.take(rows).take(order, axis=1),
    }


def findings(call: Call, job_id: str) -> list[Document]:
    """A quality report's lists as one, with flat entries."""
    job = jobs.get(call, job_id)
    if job.kind != "check":
        raise NotFound(f"The job {job_id!r} is no check. POST /checks queues one.")
    if not job.result:
        raise Conflict(f"The check has no report: its status is {job.status}.")
    return [
        {"finding": kind} | _flat(entry)
        for name, kind in _FINDINGS.items()
        for entry in job.result[name]
    ]


def _flat(entry: Document) -> Document:
    pair = dict(zip(("id", "neighbor"), entry.get("ids", ()), strict=False))
    return pair | {name: value for name, value in entry.items() if not isinstance(value, list)}


def _summary(column: Column) -> Document:
    return {
        "n_values": len(column.values),
        "numeric": bool(column.values) and {*map(type, column.values)} <= {int, float},
    }
