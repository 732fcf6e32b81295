"""Listing, exporting and deleting stored samples."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from labkin.errors import InvalidInput
from labkin.service.call import Call, once
from labkin.service.memory import memory_needed
from labkin.service.revisions import Change, commit
from labkin.store.schema import Document
from labkin.store.snapshot import Snapshot, sequences
from labkin.tables.export import export_table, rows_as_json
from labkin.tables.metadata import Filter
from labkin.tables.stack import Stack
from labkin.tables.table import Indices

_PAGE_CELLS = 2_000_000  # a page with values ends early rather than grow without bound


def listing(
    call: Call,
    name: str,
    ids: list[str] | None,
    filter: Filter | None,
    with_values: bool,
    limit: int,
    cursor: int | None,
) -> Document:
    """A page of samples. Its cursor is a sequence number, so writes cannot shift it."""
    snapshot = call.server.indexes.snapshot(call.dataset(name))
    stack, sequence = snapshot.stack, sequences(snapshot.parts)
    rows = _chosen(stack, ids, filter)
    rows = rows if cursor is None else rows[sequence[rows] > cursor]
    if with_values:
        limit = min(limit, max(1, _PAGE_CELLS // snapshot.dataset.n_features))
    shown = rows[:limit]
    items: list[Document] = [
        {"id": stack.sample_ids[row], "metadata": stack.metadata.records[row]} for row in shown
    ]
    reply = {
        "items": items,
        "next": str(sequence[shown[-1]]) if len(rows) > limit else None,
        "version": snapshot.dataset.version,
        "metadata_fields": stack.metadata.fields,
    }
    if with_values:
        for item, values in zip(items, rows_as_json(stack.take(shown)), strict=True):
            item["values"] = values
        reply["feature_names"] = snapshot.features.names
    return reply


def export(
    call: Call, name: str, ids: list[str] | None, filter: Filter | None, format: str
) -> Iterator[bytes]:
    """Memory is reserved while the copies are made, but not for as long as a client may take."""
    snapshot = call.server.indexes.snapshot(call.dataset(name))
    stack = snapshot.stack
    rows = _chosen(stack, ids, filter)
    with call.server.memory.reserve(memory_needed(snapshot.dataset, len(rows))):
        chunks = export_table(stack.take(rows) if ids or filter else stack.whole(), format)
        return chain([next(chunks)], chunks)


@once
def delete(
    call: Call, name: str, ids: list[str] | None, filter: Filter | None, if_version: int | None
) -> Document:
    def plan(snapshot: Snapshot) -> Change:
        if not ids and not filter:
            raise InvalidInput("Name the samples to delete, with `sample` or `filter`.")
        stack = snapshot.stack
        rows = _chosen(stack, ids, filter)
        if len(rows) == snapshot.dataset.n_samples:
            raise InvalidInput("That would leave no sample. Delete the dataset instead.")
        change = Change(snapshot, erase=True, summary={"deleted": len(rows)})
        for found in map(snapshot.find, (stack.sample_ids[row] for row in rows)):
            if found:
                change.drop(*found)
        return change

    return commit(call, name, "samples.delete", plan, if_version)


def _chosen(stack: Stack, ids: list[str] | None, filter: Filter | None) -> Indices:
    """The live rows that have these ids and pass this filter, in order."""
    rows = stack.rows
    if ids:
        rows = rows[np.isin(rows, stack.rows_of(ids))]
    return rows[stack.metadata.matches(filter)[rows]] if filter else rows
