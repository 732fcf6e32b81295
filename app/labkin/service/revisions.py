"""The one way that a dataset's samples change: plan, write the files, compare and swap."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from labkin.errors import Busy, Conflict
from labkin.search.options import Metric
from labkin.service.call import Call
from labkin.store import datasets, segments
from labkin.store.files import Writer
from labkin.store.schema import Dataset, Document, Segment
from labkin.store.segments import FeatureFile, SampleFile, Sequences
from labkin.store.snapshot import Part, Snapshot
from labkin.tables.table import Table

_PATIENCE = 20  # seconds of waiting for other writers of the same dataset
# By dataset. They only spare this process's writers the retries, so a rare twin does no harm.
_turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()


@dataclass
class Change:
    """What a write does to `snapshot`. `summary` is audited, and joins `reply` in the answer."""

    snapshot: Snapshot
    added: tuple[Table, Sequences] | None = None
    dropped: dict[Part, list[int]] = field(default_factory=lambda: defaultdict(list))
    erase: bool = False  # the dropped samples must leave the disk
    corrected: dict[Part, SampleFile] = field(default_factory=dict)
    features: FeatureFile | None = None
    metric: Metric | None = None
    summary: Document = field(default_factory=dict)
    reply: Document = field(default_factory=dict)

    def drop(self, part: Part, row: int) -> int:
        sequence = int(part.samples.sequence[row])
        self.dropped[part].append(sequence)
        return sequence

    def writers(self) -> list[Writer]:
        files: list[FeatureFile | SampleFile] = [*self.corrected.values()]
        files += [self.features] if self.features else []
        return [file.save for file in files] + (segments.writers(*self.added) if self.added else [])

    def fields(self, ids: list[str]) -> dict[str, Any]:
        """The dataset's new fields, given the ids of the files that `writers` wrote."""
        dataset, files = self.snapshot.dataset, iter(ids)
        corrected = dict(zip(self.corrected, files, strict=False))
        features = self.features or self.snapshot.features
        fields: dict[str, Any] = {
            "metric": self.metric or dataset.metric,
            "n_features": len(features.names),
            "features_file": next(files) if self.features else dataset.features_file,
            "segments": [self._segment(part, corrected.get(part)) for part in self.snapshot.parts],
        }
        fields["segments"][0]["rewrite"] |= len(features.names) > dataset.n_features
        if self.added:
            sequence = self.added[1]
            fields["segments"].append(segments.new_segment(next(files), next(files), len(sequence)))
            fields["next_sequence"] = max(dataset.next_sequence, int(sequence.max()) + 1)
        return fields

    def _segment(self, part: Part, samples_file: str | None) -> Segment:
        segment = part.segment.copy()
        segment["samples"] = samples_file or segment["samples"]
        segment["dropped"] = segment["dropped"] + self.dropped.get(part, [])
        # An earlier copy of a deleted sample may lie among any segment's dropped rows.
        segment["rewrite"] |= self.erase and bool(segment["dropped"])
        return segment


class _Overtaken(Exception):
    """Another server or a compaction changed the dataset since the plan was made."""


def commit(
    call: Call, name: str, action: str, plan: Callable[[Snapshot], Change], if_version: int | None
) -> Document:
    """Apply what `plan` makes of the dataset's newest revision, as its next version."""
    deadline = time.monotonic() + _PATIENCE
    turn = _turns.setdefault(name, threading.Lock())
    while time.monotonic() < deadline and turn.acquire(timeout=_PATIENCE):
        try:
            call.server.catalog.refresh()
            snapshot = call.server.indexes.snapshot(call.dataset(name))
            require_version(snapshot.dataset, if_version)
            return _swap(call, action, plan(snapshot))
        except _Overtaken:
            time.sleep(random.uniform(0, 0.02))
        finally:
            turn.release()
    raise Busy(f"Too many writes to {name!r} are waiting. Try again shortly, or send batches.")


def require_version(dataset: Dataset, version: int | None) -> None:
    if version is not None and dataset.version != version:
        raise Conflict(
            f"The dataset {dataset.name!r} is at version {dataset.version}, not {version}.",
            version=dataset.version,
        )


def _swap(call: Call, action: str, change: Change) -> Document:
    planned_on = change.snapshot.dataset
    files = call.server.store.files
    with files.pending(planned_on.id, change.writers()) as ids, call.write() as session:
        dataset = datasets.get(session, planned_on.id)
        if dataset.revision != planned_on.revision:
            raise _Overtaken
        datasets.revise(session, dataset, new_version=True, **change.fields(ids))
        call.record(session, action, dataset, version=dataset.version, **change.summary)
        state = {
            name: getattr(dataset, name) for name in ("name", "version", "n_samples", "n_features")
        }
        return call.keep(session, dataset, state | change.summary | change.reply)
