"""Merging a dataset's segments, so that searches stay fast and deletions leave the disk."""

import time
from contextlib import suppress

from labkin.errors import Conflict, NotFound
from labkin.store import Store, datasets, segments
from labkin.store.schema import Dataset, Segment
from labkin.store.snapshot import Snapshot, sequences

_MANY_SEGMENTS = 16
_IDLE_SECONDS = 1


def due(dataset: Dataset) -> list[Segment]:
    """The segments to merge now: all of them, all but the first, or none.

    Merging the first rebuilds the indexes, so during a stream of writes it waits until 3%
    of the rows lie outside them. That keeps the rewriting per appended row constant.
    """
    base, *tail = dataset.segments
    unindexed = len(base["dropped"]) + sum(segment["n_rows"] for segment in tail)
    idle = time.time() - dataset.updated_at > _IDLE_SECONDS
    crowded = len(tail) >= _MANY_SEGMENTS
    share = unindexed / base["n_rows"]
    if base["rewrite"] or (idle and share > 0.002) or (crowded and share > 0.03):
        return dataset.segments
    return tail if crowded or any(segment["rewrite"] for segment in tail) else []


def compact(store: Store, dataset: Dataset) -> None:
    """Merge what is due. The version stays, and writes that land meanwhile are kept."""
    merging = due(dataset)
    if not merging:
        return
    only_these = Dataset(features_file=dataset.features_file, segments=merging)
    snapshot = Snapshot(only_these, store.files.path)
    stack, parts = snapshot.stack, snapshot.parts
    n_rows = len(stack.rows)
    writers = segments.writers(stack.whole(), sequences(parts)[stack.rows]) if n_rows else []
    with (
        suppress(Conflict, NotFound),
        store.files.pending(dataset.id, writers) as ids,
        store.database.write(announce=True) as session,
    ):
        now = datasets.get(session, dataset.id)
        start, stop = len(dataset.segments) - len(merging), len(dataset.segments)
        present = now.segments[start:stop]
        if _files(present) != _files(merging) or now.n_features != dataset.n_features:
            raise Conflict("Another compaction or a correction came first.")
        merged = [segments.new_segment(ids[0], ids[1], n_rows)] if n_rows else []
        for then, since in zip(merging, present, strict=True):
            if newly_dropped := since["dropped"][len(then["dropped"]) :]:
                merged[0]["dropped"] += newly_dropped
                merged[0]["rewrite"] |= since["rewrite"]
        kept = [*now.segments[:start], *merged, *now.segments[stop:]]
        datasets.revise(session, now, new_version=False, segments=kept)


def _files(some: list[Segment]) -> list[tuple[str, str]]:
    return [(segment["values"], segment["samples"]) for segment in some]
