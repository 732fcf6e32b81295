"""Making, showing, changing and deleting datasets."""

import time
from dataclasses import replace

import numpy as np

from labkin.errors import InvalidInput, NotFound
from labkin.search.options import Metric
from labkin.service import metadata as metadata_tables
from labkin.service.call import Call, once, page, timestamp
from labkin.service.memory import memory_needed
from labkin.service.revisions import Change, commit
from labkin.service.uploads import Upload, parsed
from labkin.store import datasets, segments
from labkin.store.schema import Dataset, Document, new_id
from labkin.store.segments import FeatureFile
from labkin.store.snapshot import Snapshot
from labkin.tables.export import rows_as_json
from labkin.tables.fill import Fill

_PREVIEW_SIZE = 10


@once
def create(
    call: Call, name: str, upload: Upload, joined: Upload | None, metric: Metric
) -> Document:
    """Store `upload` as a new dataset, with the metadata of the table `joined`."""
    require_free(call, name)
    with parsed(call.server, upload) as table:
        if joined:
            table = metadata_tables.joined(call.server, table, joined)
        n_samples, n_features = table.values.shape
        features = FeatureFile(table.feature_names, table.annotations, Fill.fit(table))
        writers = [features.save, *segments.writers(table, np.arange(n_samples))]
        id = new_id()
        with call.server.store.files.pending(id, writers) as files, call.write() as session:
            dataset = Dataset(
                id=id,
                name=name,
                version=1,
                updated_at=time.time(),
                metric=metric,
                n_features=n_features,
                next_sequence=n_samples,
                features_file=files[0],
                segments=[segments.new_segment(files[1], files[2], n_samples)],
                models=[],
                aliases={},
                reading=table.reading,
            )
            datasets.add(session, dataset)
            call.record(session, "dataset.create", dataset, n_samples=n_samples)
            reply = describe(call, dataset) | {"warnings": table.reading.get("warnings", [])}
            return call.keep(session, dataset, reply)


def require_free(call: Call, name: str) -> None:
    call.require_access(name)
    if name in call.server.catalog.datasets:
        raise datasets.name_taken(name)


def preview(call: Call, upload: Upload, joined: Upload | None) -> Document:
    with parsed(call.server, upload) as table:
        if joined:
            table = metadata_tables.joined(call.server, table, joined)
        n_samples, n_features = table.values.shape
        head = table.take(np.arange(min(n_samples, _PREVIEW_SIZE)))
        return {
            "n_samples": n_samples,
            "n_features": n_features,
            "sample_ids": head.sample_ids,
            "feature_names": table.feature_names[:_PREVIEW_SIZE],
            "metadata": head.metadata,
            "values": [row[:_PREVIEW_SIZE] for row in rows_as_json(head)],
            "reading": table.reading,
            "warnings": table.reading.get("warnings", []),
        }


def describe(call: Call, dataset: Dataset) -> Document:
    return {
        "id": dataset.id,
        "name": dataset.name,
        "version": dataset.version,
        "n_samples": dataset.n_samples,
        "n_features": dataset.n_features,
        "metric": dataset.metric,
        "index": call.server.indexes.status(dataset),
        "latest_model": dataset.models[-1] if dataset.models else None,
        "aliases": dataset.aliases,
        "reading": dataset.reading,
        "created_at": timestamp(dataset.created_at),
        "updated_at": timestamp(dataset.updated_at),
    }


def listing(call: Call, limit: int, cursor: str | None) -> Document:
    visible = call.datasets()
    names = sorted(name for name in visible if name > (cursor or ""))[: limit + 1]
    return page([describe(call, visible[name]) for name in names], limit, "name")


def features(call: Call, name: str, limit: int, cursor: int | None) -> Document:
    stored = call.server.indexes.snapshot(call.dataset(name)).features
    start = 0 if cursor is None else cursor + 1
    items = [
        {
            "name": stored.names[place],
            "index": place,
            "fill": float(np.nan_to_num(stored.fill.medians[place])),
            "annotations": {kind: values[place] for kind, values in stored.annotations.items()},
        }
        for place in range(start, min(start + limit + 1, len(stored.names)))
    ]
    return page(items, limit, "index")


def update(
    call: Call, name: str, metric: Metric | None, refresh_fill: bool, if_version: int | None
) -> Document:
    def plan(snapshot: Snapshot) -> Change:
        if metric is None and not refresh_fill:
            raise InvalidInput("Give a `metric`, or `refresh_fill`.")
        summary = {"metric": metric, "refresh_fill": refresh_fill}
        change = Change(snapshot, metric=metric, summary=summary)
        if refresh_fill:
            with call.server.memory.reserve(memory_needed(snapshot.dataset)):
                change.features = replace(snapshot.features, fill=Fill.fit(snapshot.stack.whole()))
        return change

    once(commit)(call, name, "dataset.update", plan, if_version)
    return describe(call, call.dataset(name))


@once
def delete(call: Call, name: str) -> Document:
    dataset = call.dataset(name)
    with call.write() as session:
        datasets.remove(session, datasets.get(session, dataset.id))
        call.record(session, "dataset.delete", dataset)
        return call.keep(session, None, {})


@once
def set_alias(call: Call, name: str, alias: str, model: str | None) -> Document:
    """Point `alias` at `model`, or remove it."""
    found, model = call.dataset_and_model(name, model)
    with call.write() as session:
        dataset = datasets.get(session, found.id)
        if alias == "latest" or alias in dataset.models:
            raise InvalidInput(f"{alias!r} already names a model; choose another alias.")
        aliases = dict(dataset.aliases)
        if model:
            aliases[alias] = datasets.get_model(session, model).id
        elif not aliases.pop(alias, None):
            raise NotFound(f"The dataset {name!r} has no alias {alias!r}.")
        datasets.revise(session, dataset, new_version=False, aliases=aliases)
        call.record(
            session, "alias.set" if model else "alias.delete", dataset, alias=alias, model=model
        )
        return call.keep(session, dataset, {"dataset": name, "alias": alias, "model": model})
