"""The indexes in memory: loaded on demand, built in the background, evicted under the budget."""

import logging
import shutil
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from typing import Literal

from labkin.errors import Damaged, NotFound, Unavailable
from labkin.preprocess import Pipeline
from labkin.search.engine import family
from labkin.search.index import Index
from labkin.search.options import Metric
from labkin.search.space import AsUploaded
from labkin.service.catalog import Catalog
from labkin.store import Store, datasets
from labkin.store.schema import Dataset
from labkin.store.snapshot import Snapshot

logger = logging.getLogger("labkin")

Status = Literal["building", "ready", "failed"]
_BYTES_PER_SAMPLE = 300  # its id and metadata as Python objects, roughly


@dataclass(eq=False)
class Loaded:
    """The index of one revision of a dataset, over all its features or over a model's."""

    snapshot: Snapshot
    pipeline: Pipeline | None
    model_metric: Metric | None
    source: str  # names what the base index derives from
    base: Index
    index: Index
    wanted: set[Metric] = field(default_factory=set)
    used_at: float = field(default_factory=time.monotonic)


class Indexes:
    def __init__(self, store: Store, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self._folder = store.settings.data_dir / "indexes"
        self._folder.mkdir(exist_ok=True)
        self._snapshots: dict[str, Snapshot] = {}
        self._loaded: dict[tuple[str, str | None], Loaded] = {}
        self._loading: dict[tuple[str, str | None], threading.Lock] = defaultdict(threading.Lock)
        self._requests: SimpleQueue[tuple[Loaded, Metric]] = SimpleQueue()
        self._built: dict[tuple[str, Metric], Status] = {}

    def peek(self, dataset: Dataset, model: str | None) -> Loaded | None:
        """The index, if it is in memory and no older than `dataset`."""
        loaded = self._loaded.get((dataset.id, model))
        if loaded is None or loaded.snapshot.dataset.revision < dataset.revision:
            return None
        loaded.used_at = time.monotonic()
        return loaded

    def load(self, dataset: Dataset, model: str | None = None) -> Loaded:
        """The index, at once searchable: a plain scan answers until its stages are built."""
        key = dataset.id, model
        with self._loading[key]:
            loaded = self.peek(dataset, model)
            if loaded is None:
                loaded = self._open(self.snapshot(dataset), model, self._loaded.get(key))
                self._loaded[key] = loaded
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
            self._requests.put((loaded, metric))

    def status(self, dataset: Dataset) -> Status:
        return self._built.get((_source(dataset, None), dataset.metric), "building")

    def build(self) -> None:
        """Build what queries have asked for, and the index of each dataset's own metric."""
        with suppress(Empty):
            while True:
                self._prepare(*self._requests.get_nowait())
        for dataset in self._catalog.datasets.values():
            if self.status(dataset) == "building":
                self._build_own(dataset)
                return  # what queries wait for goes before the next dataset

    def tidy(self) -> None:
        """Forget what was deleted or replaced, in memory and on disk; then keep to the budget."""
        current = {
            (dataset.id, model): _source(dataset, model)
            for dataset in self._catalog.datasets.values()
            for model in (None, *dataset.models)
        }
        for key, loaded in list(self._loaded.items()):
            if key not in current or not loaded.source.startswith(current[key]):
                self._loaded.pop(key, None)
                self._loading.pop(key, None)
        for id, held in list(self._snapshots.items()):
            if _source(held.dataset, None) != current.get((id, None)):
                self._snapshots.pop(id, None)
        sources = set(current.values())
        for built in list(self._built):
            if built[0] not in sources:
                del self._built[built]
        for folder in self._folder.iterdir():
            if folder.name.partition("+")[0] not in sources:
                shutil.rmtree(folder, ignore_errors=True)
        self._evict()

    @property
    def nbytes(self) -> int:
        return sum(map(_size, list(self._loaded.values())))

    def _open(self, snapshot: Snapshot, model: str | None, earlier: Loaded | None) -> Loaded:
        pipeline, metric = (earlier.pipeline, earlier.model_metric) if earlier else (None, None)
        if model and not earlier:
            with self._store.database.read() as session:
                row = datasets.get_model(session, model)
            pipeline, metric = Pipeline.load(self._store.files.path(row.pipeline_file)), row.metric
        source = _source(snapshot.dataset, model)
        if pipeline and pipeline.fields:  # corrected metadata then moves the samples
            source += f"+{snapshot.dataset.segments[0]['samples']}"
        stack, columns = snapshot.stack, snapshot.features
        if earlier and earlier.source == source:
            index = earlier.base.amended(stack)
            return replace(earlier, snapshot=snapshot, index=index, wanted=set())
        base = Index(stack.base, pipeline or AsUploaded(stack.base, columns.fill))
        return Loaded(snapshot, pipeline, metric, source, base, base.amended(stack))

    def _build_own(self, dataset: Dataset) -> None:
        status: Status = "ready"
        try:
            self._prepare(self.load(dataset), dataset.metric)
        except NotFound:
            return
        except Unavailable:
            raise
        except Exception:
            logger.exception("The index of dataset %s cannot be built.", dataset.id)
            status = "failed"
        self._built[_source(dataset, None), dataset.metric] = status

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


def _size(loaded: Loaded) -> int:
    return loaded.base.nbytes + loaded.snapshot.dataset.n_samples * _BYTES_PER_SAMPLE
