"""The indexes in memory: loaded on demand, built in the background, evicted under the budget."""

import shutil
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from typing import Literal
from weakref import WeakValueDictionary

from labkin.errors import Damaged, NotFound, Unavailable
from labkin.preprocess import Pipeline
from labkin.search.engine import family
from labkin.search.index import Index
from labkin.search.options import Metric
from labkin.search.space import AsUploaded
from labkin.service.catalog import Catalog
from labkin.service.logs import logger
from labkin.store import Store, datasets
from labkin.store.schema import Dataset
from labkin.store.snapshot import Snapshot

Status = Literal["building", "ready", "failed"]
Key = tuple[str, str | None]  # the ids of a dataset and of its model, if any

_BYTES_PER_SAMPLE = 300  # its id and metadata as Python objects, roughly


@dataclass(eq=False)
class Loaded:
    """The index of one revision of a dataset, over all its features or over a model's."""

    snapshot: Snapshot
    pipeline: Pipeline | None
    model_metric: Metric | None
    source: str  # names what `base` derives from
    base: Index  # over the first segment; `index` amends it
    index: Index
    metrics: set[Metric]  # all that queries have used
    wanted: set[Metric] = field(default_factory=set)  # those queued for this revision
    used_at: float = field(default_factory=time.monotonic)


class Indexes:
    def __init__(self, store: Store, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self._folder = store.settings.data_dir / "indexes"
        self._folder.mkdir(exist_ok=True)
        self._snapshots: dict[str, Snapshot] = {}
        self._bases: WeakValueDictionary[str, Index] = WeakValueDictionary()
        self._loaded: dict[Key, Loaded] = {}
        self._loading: dict[Key, threading.Lock] = defaultdict(threading.Lock)
        self._requests: SimpleQueue[tuple[Loaded, Metric]] = SimpleQueue()
        self._built: dict[tuple[str, Metric], Status] = {}

    def peek(self, dataset: Dataset, model: str | None) -> Loaded | None:
        """The index, if it is in memory and has `dataset`'s version.

        A compaction keeps the version, so the index from before it answers until the next is built.
        """
        loaded = self._loaded.get((dataset.id, model))
        if loaded is None or loaded.snapshot.dataset.version < dataset.version:
            return None
        loaded.used_at = time.monotonic()
        return loaded

    def load(self, dataset: Dataset, model: str | None = None) -> Loaded:
        """The index, at once searchable: a plain scan answers until its stages are built."""
        key = dataset.id, model
        with self._loading[key]:
            loaded = self.peek(dataset, model)
            if loaded is None:
                loaded = self._loaded[key] = self._open(dataset, model)
            return loaded

    def snapshot(self, dataset: Dataset) -> Snapshot:
        """The dataset's samples, no older than `dataset`."""
        held = self._snapshots.get(dataset.id)
        if held and held.dataset.revision >= dataset.revision:
            return held
        try:
            held = self._snapshots[dataset.id] = Snapshot(dataset, self._store.files.path)
            return held
        except (Damaged, FileNotFoundError):
            with self._store.database.read() as session:
                newer = datasets.get(session, dataset.id)
            if newer.revision == dataset.revision:
                raise
            return self.snapshot(newer)  # a compaction took the files meanwhile

    def want(self, loaded: Loaded, metric: Metric) -> None:
        """Have `metric`'s stages built, off the request's path."""
        if metric not in loaded.wanted:
            loaded.wanted.add(metric)
            loaded.metrics.add(metric)
            self._requests.put((loaded, metric))

    def status(self, dataset: Dataset) -> Status:
        return self._built.get((_source(dataset, None), dataset.metric), "building")

    def build(self) -> None:
        """Build what queries have asked for, and then one index that is missing or outdated."""
        with suppress(Empty):
            while True:
                self._prepare(*self._requests.get_nowait())
        by_id = {dataset.id: dataset for dataset in self._catalog.datasets.values()}
        for dataset in by_id.values():
            if self.status(dataset) == "building":
                built = self._renew(dataset, None, {dataset.metric})
                self._built[_source(dataset, None), dataset.metric] = "ready" if built else "failed"
                return
        for (id, model), loaded in self._loaded.copy().items():
            if id in by_id and _is_outdated(loaded.snapshot, by_id[id]):
                self._renew(by_id[id], model, set())
                return

    def tidy(self) -> None:
        """Forget what was deleted or replaced, in memory and on disk; then keep to the budget."""
        by_id = {dataset.id: dataset for dataset in self._catalog.datasets.values()}
        current = {
            (id, model): _source(dataset, model)
            for id, dataset in by_id.items()
            for model in (None, *dataset.models)
        }
        for key in self._loaded.copy().keys() - current.keys():
            self._loaded.pop(key, None)
            self._loading.pop(key, None)
        for id, held in self._snapshots.copy().items():
            if id not in by_id or _is_outdated(held, by_id[id]):
                self._snapshots.pop(id, None)
        sources = set(current.values())
        for built in list(self._built):
            if built[0] not in sources:
                del self._built[built]
        records = {"", *(dataset.segments[0]["samples"] for dataset in by_id.values())}
        for folder in self._folder.iterdir():
            source, _, samples = folder.name.partition("+")
            if source not in sources or samples not in records:
                shutil.rmtree(folder, ignore_errors=True)
        self._evict()

    @property
    def nbytes(self) -> int:
        return sum(map(_size, list(self._loaded.values())))

    def _open(self, dataset: Dataset, model: str | None) -> Loaded:
        snapshot, earlier = self.snapshot(dataset), self._loaded.get((dataset.id, model))
        pipeline, metric = (earlier.pipeline, earlier.model_metric) if earlier else (None, None)
        if model and not earlier:
            with self._store.database.read() as session:
                row = datasets.get_model(session, model)
            pipeline, metric = Pipeline.load(self._store.files.path(row.pipeline_file)), row.metric
        source = _source(snapshot.dataset, model)
        if pipeline and pipeline.fields:  # corrected metadata then moves the samples
            source += f"+{snapshot.dataset.segments[0]['samples']}"
        stack, base = snapshot.stack, self._bases.get(source)
        if base is None:
            space = pipeline or AsUploaded(stack.base, snapshot.features.fill)
            table = replace(stack.base, reading=snapshot.dataset.reading)
            base = self._bases.setdefault(source, Index(table, space))
        metrics = earlier.metrics if earlier else set()
        return Loaded(snapshot, pipeline, metric, source, base, base.amended(stack), metrics)

    def _renew(self, dataset: Dataset, model: str | None, metrics: set[Metric]) -> bool:
        """Build on the dataset's present files, and only then replace the index in use."""
        key = dataset.id, model
        try:
            fresh = self._open(dataset, model)
            for metric in metrics | fresh.metrics:
                self._prepare(fresh, metric)
        except Unavailable:
            raise
        except Exception as error:
            if not isinstance(error, NotFound):
                logger.exception("An index of dataset %s cannot be built.", dataset.id)
            self._loaded.pop(key, None)
            return False
        with self._loading[key]:
            in_use = self._loaded.setdefault(key, fresh)
            if in_use.snapshot.dataset.revision < fresh.snapshot.dataset.revision:
                self._loaded[key] = fresh
        return True

    def _prepare(self, loaded: Loaded, metric: Metric) -> None:
        folder = self._folder / loaded.source
        with suppress(OSError):  # on a full disk the index lives in memory alone
            folder.mkdir(exist_ok=True)
        loaded.index.prepare(metric, folder / family(metric))
        self._evict()

    def _evict(self) -> None:
        """Drop the least recently used, but never the last one."""
        oldest_first = sorted(self._loaded.copy().items(), key=lambda item: item[1].used_at)
        excess = self.nbytes - self._store.settings.memory_budget
        for key, loaded in oldest_first[:-1]:
            if excess > 0:
                self._loaded.pop(key, None)
                self._snapshots.pop(key[0], None)
                excess -= _size(loaded)


def _source(dataset: Dataset, model: str | None) -> str:
    return f"{dataset.segments[0]['values']}.{dataset.features_file}.{model or 'all'}"


def _is_outdated(snapshot: Snapshot, dataset: Dataset) -> bool:
    """Whether to renew it unasked. During a stream of writes, only queries catch up with them."""
    old = snapshot.dataset
    settled = time.time() - dataset.updated_at > 1 or _source(old, None) != _source(dataset, None)
    return old.revision < dataset.revision and settled


def _size(loaded: Loaded) -> int:
    return loaded.base.nbytes + loaded.snapshot.dataset.n_samples * _BYTES_PER_SAMPLE
