"""Asking for a model, and showing, applying and deleting one."""

from pydantic import Field

from labkin.search.query import Missing, Scope
from labkin.selection.recipe import Recipe
from labkin.service import jobs
from labkin.service.call import Call, once, page, timestamp
from labkin.service.queries import DefaultMetric, Many, read_many
from labkin.store import datasets
from labkin.store.schema import Document, Model
from labkin.tables.metadata import Metadata
from labkin.tables.stack import concatenate
from labkin.tables.table import Table

_IN_A_LIST = ("method", "n_features", "n_clusters", "n_samples", "dataset_version")


class Selection(Recipe):
    """A request to select features."""

    dataset: str = Field(description="The dataset's name.")
    metric: DefaultMetric | None = Field(None, description="The model's default metric.")


@once
def select(call: Call, selection: Selection) -> Document:
    dataset = call.dataset(selection.dataset)
    snapshot = call.server.indexes.snapshot(dataset)
    stack = snapshot.stack
    live = Metadata([stack.metadata.records[row] for row in stack.rows])
    selection.check(snapshot.features.names, live)
    return jobs.submit(call, "select", dataset, selection.model_dump(exclude_unset=True))


def get(call: Call, model: str, dataset_name: str | None) -> Document:
    dataset, id = call.dataset_and_model(dataset_name, model)
    with call.server.store.database.read() as session:
        row = datasets.get_model(session, id or model)
    return _identity(row, dataset.name) | row.document


def listing(call: Call, dataset: str | None, limit: int, cursor: str | None) -> Document:
    visible = call.datasets().values() if dataset is None else [call.dataset(dataset)]
    names = {one.id: one.name for one in visible}
    with call.server.store.database.read() as session:
        rows = datasets.newest_models(session, names, limit + 1, cursor)
    items = [
        _identity(row, names[row.dataset_id]) | {name: row.document[name] for name in _IN_A_LIST}
        for row in rows
    ]
    return page(items, limit)


@once
def delete(call: Call, model: str) -> Document:
    dataset, id = call.dataset_and_model(None, model)
    with call.write() as session:
        datasets.remove_model(session, datasets.get_model(session, id or model))
        call.record(session, "model.delete", dataset, model=id)
        return call.keep(session, dataset, {})


def transform(
    call: Call, model: str, dataset_name: str | None, samples: Many, missing: Missing
) -> tuple[str | None, Table]:
    """The model's id, and the samples' selected values after its fitted preprocessing."""
    dataset, id = call.dataset_and_model(dataset_name, model)
    features = call.server.indexes.load(dataset, id).index.features
    names = [features.searched_name(column) for column in range(len(features.space.columns))]
    tables = []
    with read_many(call.server, features, samples) as groups:
        for queries in groups:
            values = features.locate(queries, Scope(missing=missing)).values
            raw = queries.table
            tables.append(Table(values, raw.sample_ids, names, raw.metadata, reading=raw.reading))
    return id, concatenate(tables)


def _identity(row: Model, dataset_name: str) -> Document:
    return {
        "id": row.id,
        "dataset": dataset_name,
        "job": row.job_id,
        "metric": row.metric,
        "created_at": timestamp(row.created_at),
    }
