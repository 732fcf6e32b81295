"""The search engine: turns options into searches, and runs each through its stages."""

import threading
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.components import Rotation
from labkin.search.costs import predicted_seconds
from labkin.search.distances import NO_KERNEL, Distance
from labkin.search.driver import Search
from labkin.search.explanation import Trace
from labkin.search.hits import Hits, best_of_groups
from labkin.search.jit import warm
from labkin.search.options import Metric, Options
from labkin.search.priorities import Moments, highest
from labkin.search.samples import Samples
from labkin.search.shelf import Shelf, family
from labkin.search.stand_in import narrow_by_stand_in
from labkin.tables.table import Floats, Indices, Mask

__all__ = ["Engine", "Hits", "family", "warm"]

_TOGETHER = 64  # queries that share one pass over the row codes
_MOST_BOUNDS = 1 << 23  # that they may hold between them
_FEW_EXCLUDED = 16


class Engine:
    """Searches the rows of `values`, a finite float32 or float64 matrix in C order.

    Any number of threads may search while another prepares.
    """

    def __init__(self, values: Floats) -> None:
        values = np.require(values, requirements=["C", "A", "E"])  # what the kernels take
        self._samples = Samples(values, values[:0])
        self._shelf = Shelf(values)
        self._rotated: dict[bytes | None, tuple[Rotation, Engine]] = {}
        self._rotating = threading.Lock()

    def prepare(self, metric: Metric, path: Path | None = None) -> None:
        """Build this metric's stages, or map them from `path`. Answers stay the same."""
        if not self.is_ready(metric):
            warm()
            self._shelf.prepare(family(metric), path)

    def is_ready(self, metric: Metric) -> bool:
        return family(metric) in self._shelf.ready

    @property
    def nbytes(self) -> int:
        return self._shelf.nbytes

    def cost(self, options: Options) -> float:
        """A rough prediction of one query's time, in seconds."""
        stages = self._shelf.ready.get(family(options.metric))
        measured, rotated = self._known_moments() is not None, None in self._rotated
        return predicted_seconds(self._samples, stages, options, measured, rotated)

    def take(self, rows: Indices) -> Floats:
        return self._samples.take(np.asarray(rows, np.intp))

    def amended(
        self, tail: Floats, live: Mask | None = None, order: Indices | None = None
    ) -> "Engine":
        """An engine that shares this one's values and stages, with the rows of `tail` after them.

        `live` hides deleted rows, and among equally distant ones the lower `order` comes first.
        """
        engine = copy(self)
        tail = np.ascontiguousarray(tail, np.float32 if tail.dtype == np.float32 else np.float64)
        live = None if live is None or live.all() else np.ascontiguousarray(live)
        engine._samples, engine._rotated = Samples(self._samples.base, tail, live, order), {}
        return engine

    def search(
        self,
        q: Floats,
        options: Options,
        *,
        columns: Indices | None = None,
        allowed: Mask | None = None,
        exclude: Indices | Sequence[int] | None = None,
        groups: Indices | None = None,
    ) -> Hits:
        """The best rows for `q`, which has a finite value for every feature.

        Only `columns` count, only `allowed` rows that are not in `exclude` compete, and with
        `groups`, a code for each row, only the best row of each group does.
        """
        q = self._query(q)
        columns, allowed = self._columns(columns), self._allowed(allowed)
        if exclude is not None:
            exclude = np.asarray(exclude, np.intp)
            if len(exclude) > _FEW_EXCLUDED:
                allowed = np.ones(len(self._samples), bool) if allowed is None else allowed.copy()
                allowed[exclude], exclude = False, None
        if groups is None:
            return self._find(q, options, columns, allowed, exclude)

        def find(k: int, among: Mask | None) -> Hits:
            return self._find(q, replace(options, k=k), columns, among, exclude)

        return best_of_groups(find, options.k, allowed, groups)

    def search_batch(
        self,
        queries: Floats,
        options: Options,
        *,
        columns: Indices | None = None,
        allowed: Mask | None = None,
        exclude: Indices | None = None,
        groups: Indices | None = None,
    ) -> list[Hits]:
        """`search` for each query; `exclude` holds one row for each, or -1."""
        left_out = np.full(len(queries), -1) if exclude is None else exclude
        own = (None if row < 0 else np.array([row]) for row in left_out)
        asked = list(zip(queries, own, strict=True))
        stages = self._shelf.ready.get(family(options.metric))
        special = options.dims, options.epsilon, options.explain or None, columns, groups
        kernel = Distance.of(options.metric, options.p, options.l, self._samples.width).form
        if not stages or kernel == NO_KERNEL or any(setting is not None for setting in special):
            alone = partial(self.search, columns=columns, allowed=allowed, groups=groups)
            return [alone(q, options, exclude=row) for q, row in asked]
        allowed, found = self._allowed(allowed), []
        together = min(_TOGETHER, 4 + _MOST_BOUNDS // len(self._samples) // 4 * 4)
        for start in range(0, len(asked), together):
            searches = [
                Search(self._samples, self._query(q), options, None, allowed, row, None)
                for q, row in asked[start : start + together]
            ]
            for search, bounded in zip(searches, stages.narrow_together(searches), strict=True):
                found.append(search.hits(bounded, exact=True))
        return found

    def _find(
        self,
        q: Floats,
        options: Options,
        columns: Indices | None,
        allowed: Mask | None,
        exclude: Indices | None,
    ) -> Hits:
        warm()
        if options.on_components:
            return self._find_on_components(q, options, columns, allowed, exclude)
        samples, trace = self._samples, Trace() if options.explain else None
        if columns is not None:
            q = q[columns]
        exact = options.dims is None or options.dims >= len(q)
        priorities = None
        if options.dims and not exact:
            moments = self._moments()
            priorities = moments.priorities(q, options.c, columns)
            chosen = highest(priorities, options.dims)
            columns = chosen if columns is None else columns[chosen]
            q, priorities = q[chosen], priorities[chosen]
            if trace:
                trace.rank("features", priorities, columns, moments.unit)
        if options.epsilon is not None:
            allowed = self._hypercube(q, options, columns, allowed, trace)
        search = Search(samples, q, options, columns, allowed, exclude, trace)
        search.priorities = priorities
        bounded = self._narrow(search)
        if trace and not trace.priorities:
            moments = self._moments()
            priorities = moments.priorities(q, options.c, columns)
            trace.rank("features", priorities, columns, moments.unit, followed=False)
        return search.hits(bounded, exact)

    def _narrow(self, search: Search) -> tuple[Indices, Floats] | None:
        stages = self._shelf.ready.get(family(search.options.metric))
        if stages and search.distance.form == NO_KERNEL:
            return narrow_by_stand_in(stages, search)
        return stages.narrow(search) if stages else None

    def _hypercube(
        self,
        q: Floats,
        options: Options,
        columns: Indices | None,
        allowed: Mask | None,
        trace: Trace | None,
    ) -> Mask:
        """The rows within `epsilon` on every dimension: a Chebyshev search with that radius."""
        n = len(self._samples)
        cube = Options(k=n or 1, metric="chebyshev", radius=options.epsilon, c=options.c)
        search = Search(self._samples, q, cube, columns, allowed, None, trace)
        inside = np.zeros(n, np.bool_)
        inside[search.finish(self._narrow(search))[1]] = True
        return inside

    def _find_on_components(
        self,
        q: Floats,
        options: Options,
        columns: Indices | None,
        allowed: Mask | None,
        exclude: Indices | None,
    ) -> Hits:
        rotation, rotated = self._rotation(columns)
        rotated.prepare("euclidean")
        scores, plain = rotation.apply(q), replace(options, basis="features")
        if options.dims is None:  # on all components the distance is that on the features
            allowed = rotated._hypercube(scores, options, None, allowed, None)
            return self._find(q, replace(plain, epsilon=None), columns, allowed, exclude)
        hits = rotated._find(scores, plain, None, allowed, exclude)
        told = hits.explanation and hits.explanation._replace(basis="pca", contribution_basis="pca")
        return hits._replace(exact=False, explanation=told)

    def _rotation(self, columns: Indices | None) -> tuple[Rotation, "Engine"]:
        """An engine on the components; those of all features, and of the last subset, are kept."""
        key = None if columns is None else columns.tobytes()
        if found := self._rotated.get(key):
            return found
        with self._rotating:
            if not (found := self._rotated.get(key)):
                samples = self._samples
                rotation = Rotation.of(samples, columns)
                scores = rotation.scores(samples)
                found = rotation, Engine(scores).amended(scores[:0], samples.live, samples.order)
                whole = [entry for entry in self._rotated.items() if entry[0] is None]
                self._rotated = dict([*whole, (key, found)])
            return found

    def _moments(self) -> Moments:
        return self._known_moments() or self._samples.moments

    def _known_moments(self) -> Moments | None:
        stages = self._shelf.ready.get(family("euclidean"))
        if stages and not (self._samples.amended or len(stages.aside)):
            return stages.moments
        return self._samples.known_moments

    def _query(self, q: Floats) -> Floats:
        if len(q) != self._samples.width:  # kernels check no bounds
            raise InvalidInput(f"The query has {len(q)} values for {self._samples.width} features.")
        return np.ascontiguousarray(q, np.float64)

    def _columns(self, columns: Indices | None) -> Indices | None:
        if columns is None:
            return None
        columns = np.unique(np.asarray(columns, np.intp))
        return None if len(columns) == self._samples.width else columns

    def _allowed(self, allowed: Mask | None) -> Mask | None:
        live = self._samples.live
        if allowed is None:
            return live
        if len(allowed) != len(self._samples):
            raise InvalidInput(f"The filter covers {len(allowed)} of {len(self._samples)} samples.")
        return np.ascontiguousarray(allowed) if live is None else allowed & live
