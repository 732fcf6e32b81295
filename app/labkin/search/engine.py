"""The search engine: turns options into searches, and runs each through its stages."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from labkin.search.arrays import Floats, Indices, Mask
from labkin.search.components import Rotation
from labkin.search.distances import NO_KERNEL, Distance
from labkin.search.driver import Search
from labkin.search.explanation import SHOWN, Trace
from labkin.search.hits import Hits, best_of_groups
from labkin.search.jit import warm
from labkin.search.options import Metric, Options
from labkin.search.priorities import highest
from labkin.search.samples import Samples
from labkin.search.shelf import Shelf, family

__all__ = ["Engine", "Hits", "family", "warm"]

_TOGETHER = 16  # queries whose weights stay in cache while the row codes stream past
_FEW_EXCLUDED = 16
_BYTES_PER_SECOND = 1e10  # on the slow side: a query that is thought short holds up others


class Engine:
    """Searches the rows of `values`, a finite float32 or float64 matrix in C order.

    Any number of threads may search while another prepares.
    """

    def __init__(self, values: Floats) -> None:
        self._samples = Samples(values, values[:0])
        self._shelf = Shelf(values)
        self._rotated: dict[bytes | None, tuple[Rotation, Engine]] = {}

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
        samples = self._samples
        read = float(samples.base.nbytes + samples.tail.nbytes)
        distance = Distance.of(options.metric, options.p, options.l, samples.width)
        stages = self._shelf.ready.get(family(options.metric))
        if _on_components(options):
            read *= 4 if None in self._rotated else 100 + min(len(samples), samples.width)
        elif distance.form == NO_KERNEL or ((options.dims or options.explain) and self._unmeasured):
            read *= 20
        elif stages and options.epsilon is None and not (options.dims and distance.angular):
            headed = stages.head and distance.p == 2 and not options.dims and options.c is None
            read = samples.base.size * (0.1 if headed else 1) + samples.tail.nbytes
        per_hit = 8 * samples.width * (20 if options.explain else 1)
        return 2e-5 + (read + min(options.k, len(samples)) * per_hit) / _BYTES_PER_SECOND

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
        q = np.ascontiguousarray(q, np.float64)
        columns, allowed = self._columns(columns), self._allowed(allowed)
        if exclude is not None:
            exclude = np.asarray(exclude, np.intp)
            if len(exclude) > _FEW_EXCLUDED:
                allowed = self._mask(allowed)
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
        own = [
            None if exclude is None or exclude[i] < 0 else exclude[i : i + 1]
            for i in range(len(queries))
        ]
        stages = self._shelf.ready.get(family(options.metric))
        plain = options == replace(
            options, dims=None, basis="features", epsilon=None, explain=False
        )
        if not (stages and plain and columns is None and groups is None):
            return [
                self.search(
                    q, options, columns=columns, allowed=allowed, exclude=row, groups=groups
                )
                for q, row in zip(queries, own, strict=True)
            ]
        allowed, found = self._allowed(allowed), []
        for start in range(0, len(queries), _TOGETHER):
            run = np.ascontiguousarray(queries[start : start + _TOGETHER], np.float64)
            searches = [
                Search(self._samples, q, options, None, allowed, row, None)
                for q, row in zip(run, own[start : start + _TOGETHER], strict=True)
            ]
            for search, bounded in zip(searches, stages.narrow_together(searches), strict=True):
                found.append(_hits(search, bounded, exact=True))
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
        if _on_components(options):
            return self._find_on_components(q, options, columns, allowed, exclude)
        samples, trace = self._samples, Trace() if options.explain else None
        if columns is not None:
            q = q[columns]
        exact = options.dims is None or options.dims >= len(q)
        if trace or not exact:
            priorities = samples.moments.priorities(q, options.c, columns)
            if trace:
                top = highest(priorities, min(SHOWN, options.dims or SHOWN))
                top = top[np.argsort(-priorities[top], kind="stable")]
                trace.unit, trace.by_priority = samples.moments.unit, not exact
                trace.show(top if columns is None else columns[top], priorities[top])
            if options.dims and not exact:
                chosen = highest(priorities, options.dims)
                q, columns = q[chosen], chosen if columns is None else columns[chosen]
        if options.epsilon is not None:
            allowed = self._hypercube(q, options, columns, allowed, trace)
        search = Search(samples, q, options, columns, allowed, exclude, trace)
        return _hits(search, self._narrow(search), exact)

    def _narrow(self, search: Search) -> tuple[Indices, Floats] | None:
        stages = self._shelf.ready.get(family(search.options.metric))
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
        key = None if columns is None else columns.tobytes()
        found = self._rotated.get(key)
        if found is None:
            samples = self._samples
            rotation = Rotation.of(samples, columns)
            scores = rotation.scores(samples)
            found = rotation, Engine(scores).amended(scores[:0], samples.live, samples.order)
            kept = {None: self._rotated[None]} if None in self._rotated else {}
            self._rotated = {**kept, key: found}
        return found

    @property
    def _unmeasured(self) -> bool:
        return "moments" not in vars(self._samples)

    def _columns(self, columns: Indices | None) -> Indices | None:
        if columns is None:
            return None
        columns = np.unique(np.asarray(columns, np.intp))
        return None if len(columns) == self._samples.width else columns

    def _allowed(self, allowed: Mask | None) -> Mask | None:
        live = self._samples.live
        if allowed is None:
            return live
        return np.ascontiguousarray(allowed) if live is None else allowed & live

    def _mask(self, allowed: Mask | None) -> Mask:
        return np.ones(len(self._samples), np.bool_) if allowed is None else allowed.copy()


def _on_components(options: Options) -> bool:
    return options.basis == "pca" and (options.dims is not None or options.epsilon is not None)


def _hits(search: Search, bounded: tuple[Indices, Floats] | None, exact: bool) -> Hits:
    distances, rows = search.finish(bounded)
    told = search.explanation(rows)
    return Hits(distances, rows, exact, len(search.q), int(search.n_undefined), told)
