"""The search engine: exact nearest and farthest rows of a matrix."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.arrays import Floats, Indices, blocks
from labkin.search.components import Rotation
from labkin.search.distances import LARGEST, Distance, normalized
from labkin.search.explanation import Contribution, Explanation, Priority, Step
from labkin.search.options import Metric, Options
from labkin.search.priorities import highest
from labkin.search.samples import Samples


class Hits(NamedTuple):
    distances: Floats
    rows: Indices
    exact: bool
    features_used: int
    n_undefined: int
    explanation: Explanation | None


def family(metric: Metric) -> str:
    return metric if metric in ("cosine", "correlation") else "minkowski"


def warm() -> None:
    """Compile or load every kernel."""


class Engine:
    def __init__(self, values: Floats) -> None:
        self._samples = Samples(values, values[:0])
        self._ready: set[str] = set()
        self.nbytes = 0

    def prepare(self, metric: Metric, path: Path | None = None) -> None:
        self._ready.add(family(metric))

    def is_ready(self, metric: Metric) -> bool:
        return family(metric) in self._ready

    def cost(self, options: Options) -> float:
        return self._samples.base.size * 4e-9

    def take(self, rows: Indices) -> Floats:
        return self._samples.take(np.asarray(rows, np.intp))

    def amended(self, tail, live=None, order=None) -> "Engine":
        engine = Engine(self._samples.base)
        engine._samples = Samples(self._samples.base, tail, live, order)
        engine._ready = self._ready
        return engine

    def search(self, q, options, *, columns=None, allowed=None, exclude=None, groups=None) -> Hits:
        samples = self._samples
        keep = np.ones(len(samples), bool) if allowed is None else allowed.copy()
        if samples.live is not None:
            keep &= samples.live
        if exclude is not None:
            keep[np.asarray(exclude, np.intp)] = False
        basis = "features"
        if options.basis == "pca" and options.dims:
            rotation = Rotation.of(samples, columns)
            scores, q, columns, basis = rotation.scores(samples), rotation.apply(q), None, "pca"
            samples = Samples(scores, scores[:0], samples.live, samples.order)
        columns = np.arange(len(q)) if columns is None else np.sort(columns)
        exact = basis == "features" and (options.dims or len(q)) >= len(columns)
        if options.dims or options.explain:
            priorities = samples.moments.priorities(q[columns], options.c, columns)
            top = [
                Priority(int(columns[i]), float(priorities[i]))
                for i in np.argsort(-priorities)[:10]
            ]
            columns = columns[highest(priorities, options.dims or len(q))]
        q = q[columns]
        distance = Distance.of(options.metric, options.p, options.l, len(q))
        if distance.angular and np.isnan(normalized(q[None], distance.form)).any():
            raise InvalidInput(
                f"The {options.metric} distance is undefined for a zero or constant query."
            )

        def measure(distance, rows):
            parts = [
                distance.between(samples.take(rows[b], columns), q)
                for b in blocks(len(rows), len(q))
            ]
            return np.concatenate([np.empty(0), *parts])

        rows = np.flatnonzero(keep)
        if options.epsilon is not None:
            rows = rows[measure(Distance(LARGEST), rows) <= options.epsilon]
        found = measure(distance, rows)
        undefined = int(np.isnan(found).sum())
        within = found <= (np.inf if options.radius is None else options.radius)
        rows, found = rows[within], found[within]
        best = np.lexsort(
            (samples.ranks(rows), found if options.direction == "nearest" else -found)
        )
        if groups is not None:
            best = best[np.sort(np.unique(groups[rows[best]], return_index=True)[1])]
        best = best[: options.k]
        explanation = None
        if options.explain:
            shares = [distance.shares(row, q) for row in samples.take(rows[best], columns)]
            parts = [
                [Contribution(int(columns[i]), float(s[i])) for i in np.argsort(-s)[:10]]
                for s in shares
            ]
            explanation = Explanation(
                basis, top, False, [Step("scan", len(q), len(best))], 1.0, basis, parts
            )
        return Hits(found[best], rows[best], exact, len(q), undefined, explanation)

    def search_batch(
        self, queries, options, *, columns=None, allowed=None, exclude=None, groups=None
    ):
        return [
            self.search(
                q,
                options,
                columns=columns,
                allowed=allowed,
                groups=groups,
                exclude=None if exclude is None or exclude[i] < 0 else exclude[i : i + 1],
            )
            for i, q in enumerate(queries)
        ]
