"""Answering a search over a dataset or a model."""

import math
import time
from dataclasses import fields

from labkin.cached import cached
from labkin.errors import InvalidInput, TooLarge
from labkin.search.index import Index
from labkin.search.options import Options
from labkin.search.probe import Answer, Probe
from labkin.search.query import MOST_IMPUTED, Scope
from labkin.service.call import Call
from labkin.service.indexes import Loaded
from labkin.service.queries import Many, One, Search, how_read, read_many
from labkin.service.revisions import require_version
from labkin.store.schema import Document

_OPTIONS = [field.name for field in fields(Options) if field.name != "metric"]
_QUICK_SECONDS = 0.002  # below this, a hop to a thread costs a noticeable share
_FEW_SAMPLES = 5_000  # up to here, a first pass over the ids or the metadata is quick too


class Searcher:
    """One request's search. Making it does no input or output; using it may."""

    def __init__(self, call: Call, search: Search) -> None:
        self._started = time.perf_counter()
        self._server = call.server
        self._search = search
        if search.k > call.server.settings.max_k:
            raise InvalidInput(call.server.settings.past("max_k", f"k is {search.k:,}"))
        self._dataset, self._model = call.dataset_and_model(search.dataset, search.model)
        self.scope = Scope(
            search.features, search.missing, search.filter, search.exclude_same, search.group_by
        )

    @property
    def index(self) -> Index:
        return self._loaded.index

    @property
    def is_quick(self) -> bool:
        """Whether one query will hold up the event loop for no more than a moment."""
        server, search = self._server, self._search
        if not server.warm.is_set() or not server.indexes.peek(self._dataset, self._model):
            return False
        by_name = getattr(search, "sample", None) is not None or self.scope != Scope()
        heavy = search.dims or search.explain or search.basis == "pca" or search.k > 200
        if heavy or (by_name and self._dataset.n_samples > _FEW_SAMPLES):
            return False
        index, options = self.index, self.options
        return index.engine.cost(options) < _QUICK_SECONDS and not index.reference.is_due(options)

    @cached
    def options(self) -> Options:
        search = self._search
        metric = search.metric or self._loaded.model_metric or self._dataset.metric
        options = Options(metric=metric, **{name: getattr(search, name) for name in _OPTIONS})
        self._server.indexes.want(self._loaded, metric)
        return options

    def probe(self, query: One) -> Probe:
        return self.index.probe(query.q, query.sample, query.metadata, self.scope)

    def one(self, query: One) -> Document:
        return self.reply(self.describe(self.probe(query).answer(self.options)))

    def many(self, many: Many) -> Document:
        settings = self._server.settings
        with read_many(self._server, self.index.features, many) as runs:
            ids = [id for queries in runs for id in queries.table.sample_ids]
            size = len(ids) * min(self.options.k, self._dataset.n_samples)
            if size > settings.max_batch_neighbors:
                raise TooLarge(
                    settings.past("max_batch_neighbors", f"{size:,} neighbors are asked")
                )
            answers = [
                answer
                for queries in runs
                for answer in self.index.answer_batch(queries, self.options, self.scope)
            ]
        pairs = zip(ids, answers, strict=True)
        results = [{"query": id} | self.describe(one) for id, one in pairs]
        return self.reply({"results": results} | how_read(runs[0].table))

    def describe(self, answer: Answer) -> Document:
        index, hits = self.index, answer.hits
        ids, records = index.samples.sample_ids, index.samples.metadata.records
        distances = hits.distances.tolist()
        if math.inf in distances:
            raise InvalidInput("A distance is too large for a float64. Check the values' units.")
        found = zip(hits.rows.tolist(), distances, index.imputed(answer), strict=True)
        described = {
            "exact": hits.exact,
            "features_used": hits.features_used,
            "imputed": answer.probe.imputed,
            "undefined": hits.n_undefined,
            **index.reference.judge(answer, self.options)._asdict(),
            "neighbors": [
                {"id": ids[row], "distance": distance, "imputed": share, "metadata": records[row]}
                for row, distance, share in found
            ],
            "warnings": self._warnings(answer),
        }
        if self.options.explain:
            described["explain"] = answer.explanation(index.features)
        return described

    def reply(self, body: Document) -> Document:
        """`body`, under what was searched."""
        dataset = self._loaded.snapshot.dataset
        return {
            "dataset": dataset.name,
            "version": dataset.version,
            "model": self._model,
            "metric": self.options.metric,
            "direction": self.options.direction,
            "took_ms": round((time.perf_counter() - self._started) * 1000, 3),
            **body,
        }

    @cached
    def _loaded(self) -> Loaded:
        indexes, where = self._server.indexes, (self._dataset, self._model)
        loaded = indexes.peek(*where) or indexes.load(*where)
        require_version(loaded.snapshot.dataset, self._search.if_version)
        return loaded

    def _warnings(self, answer: Answer) -> list[Document]:
        found = {}
        if refused := self.index.refused:
            found["samples_left_out"] = (
                f"The model's preprocessing cannot take {len(refused)} of the stored samples, so "
                f"they were left out. {next(iter(refused.values()))}"
            )
        if n := answer.hits.n_undefined:
            found["undefined_distance"] = (
                f"{n} zero or constant samples have no {self.options.metric} distance, so they "
                "were left out."
            )
        if (share := answer.probe.imputed) > MOST_IMPUTED:
            found["mostly_imputed"] = f"{share:.0%} of this sample's values are imputed."
        return [{"code": code, "detail": detail} for code, detail in found.items()]
