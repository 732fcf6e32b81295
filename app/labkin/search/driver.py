"""One query in progress. Stages hand it bounds; it keeps the threshold and gives the answer."""

import math

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.distances import LARGEST, NO_KERNEL, SAFE_HIGH, SQUARES, Distance, normalized
from labkin.search.explanation import Explanation, Trace, weightiest
from labkin.search.hits import Hits
from labkin.search.options import Options
from labkin.search.powers import screen
from labkin.search.rescoring import rescore, settle
from labkin.search.rows import NO_BOUNDS
from labkin.search.samples import Samples
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices, Mask

_NO_INDICES, _ALL_ROWS, _NO_KEYS = np.empty(0, np.intp), np.empty(0, np.bool_), np.empty(0)


class Search:
    """`q` holds the values of `columns` only; `allowed` covers the base and the tail."""

    def __init__(
        self,
        samples: Samples,
        q: Floats,
        options: Options,
        columns: Indices | None,
        allowed: Mask | None,
        exclude: Indices | None,
        trace: Trace | None,
    ) -> None:
        self.samples, self.options, self.trace = samples, options, trace
        self.columns, self.exclude = columns, exclude
        self.allowed = _ALL_ROWS if allowed is None else allowed
        self.distance = distance = Distance.of(options.metric, options.p, options.l, len(q))
        self.q = q
        self.target = _direction_of(q, distance, options) if distance.angular else q
        self.sign = 1.0 if options.direction == "nearest" else -1.0
        self.k = min(int(options.k), len(samples) + 1) + (0 if exclude is None else len(exclude))
        self.ceiling = math.inf if options.radius is None else self._key_of(float(options.radius))
        self.limit = self.ceiling if self.sign > 0 else math.inf
        self.scale = 1.0  # turns the stages' bounds into keys
        self.n_undefined = 0
        self.priorities: Floats | None = None  # of `columns`, if they were chosen by priority
        # With a larger k, finding a threshold costs as much as it saves.
        self.selective = 8 * self.k <= max(n := len(samples.base), 512)
        self.strays = _NO_INDICES  # allowed rows that no stage holds
        # Stage after stage picks much the same promising rows; their keys are kept if that pays.
        self._known = np.zeros(n) if self.k * len(q) > n else _NO_KEYS

    def candidates(self) -> Indices:
        """The allowed rows of the base."""
        if len(self.allowed):
            return self.allowed[: len(self.samples.base)].nonzero()[0]
        return self.samples.base_rows

    def count_candidates(self) -> int:
        n = len(self.samples.base)
        return int(np.count_nonzero(self.allowed[:n])) if len(self.allowed) else n

    def set_aside(self, rows: Indices) -> None:
        """Hide these rows from the stages: they have no angle, or lie too far out for the codes."""
        self.allowed = self.allowed.copy() if len(self.allowed) else np.ones(len(self.samples), "?")
        rows = rows[self.allowed[rows]]
        self.allowed[rows] = False
        if self.distance.angular:
            self.n_undefined += len(rows[self._included(rows)])
        else:
            self.strays = rows

    def tighten(self, rows: Indices, bounds: Floats) -> tuple[Indices, Floats]:
        """Score the most promising rows, and drop those whose bound is worse than the result."""
        return self._rescore(self.samples.base, self.allowed, rows, bounds, False)[:2]

    def down_to_few(self, rows: Indices) -> bool:
        """Whether scoring these rows costs less than another stage would."""
        return self.selective and len(rows) <= 3 * self.k

    def reach(self) -> float:
        """The worst bound that can still win, with room for a stage's rounding to float32."""
        limit = self.limit + abs(self.limit) * 1e-6 + (1e-10 if self.distance.angular else 0)
        return limit / self.scale + 1e-30

    def note(self, stage: str, dimensions: int, nbytes: int, left: int) -> None:
        if self.trace:
            self.trace.note(stage, dimensions, nbytes, left)

    def finish(self, bounded: tuple[Indices, Floats] | None) -> tuple[Floats, Indices]:
        """The answer, from the tail and these rows of the base; without any, by a plain scan."""
        rows, bounds = bounded or (self.candidates(), NO_BOUNDS)
        base, tail = self.samples.base, self.samples.tail
        appended = np.arange(len(tail)) if len(tail) else _NO_INDICES
        if self.distance.form == NO_KERNEL:
            self.note("exact", len(self.q), len(rows) * len(self.q) * base.itemsize, self.k)
            if self.columns is None and (self.sign > 0 or self.options.radius is None):
                rows = screen(base, self.q, rows, self.distance, self.sign, self.k)
            if len(self.allowed):
                appended = appended[self.allowed[len(base) :]]
            rows = np.concatenate([rows, appended + len(base)])
            rows = rows[self._included(rows)]
            return self._ranked(self.measure(rows), rows)
        rows, _, keys = self._rescore(base, self.allowed, rows, bounds, True)
        if len(self.strays):
            more = self._rescore(base, _ALL_ROWS, self.strays, NO_BOUNDS, True)
            rows, keys = np.append(rows, more[0]), np.append(keys, more[2])
        if len(tail):
            more = self._rescore(tail, self.allowed[len(base) :], appended, NO_BOUNDS, True)
            rows, keys = np.append(rows, more[0] + len(base)), np.append(keys, more[2])
        if self.exclude is not None:
            included = self._included(rows)
            rows, keys = rows[included], keys[included]
        self.note("exact", len(self.q), 0, min(len(rows), self.options.k))
        return self._settled(rows, keys)

    def hits(self, bounded: tuple[Indices, Floats] | None, exact: bool) -> Hits:
        distances, rows = self.finish(bounded)
        told = self._explanation(self.trace, rows) if self.trace else None
        return Hits(distances, rows, exact, len(self.q), self.n_undefined, told)

    def _explanation(self, trace: Trace, rows: Indices) -> Explanation:
        whole = self.samples.base.nbytes + self.samples.tail.nbytes
        share = min(1.0, trace.nbytes / (whole or 1))
        found = self.samples.take(rows, self.columns)
        parts = [weightiest(self.distance.shares(row, self.q), self.columns) for row in found]
        return Explanation(
            trace.basis, trace.priorities, trace.by_priority, trace.steps, share, "features", parts
        )

    def _rescore(
        self, values: Floats, allowed: Mask, rows: Indices, bounds: Floats, final: bool
    ) -> tuple[Indices, Floats, Floats]:
        columns = _NO_INDICES if self.columns is None else self.columns
        known = self._known if values is self.samples.base else _NO_KEYS
        n_seeds = self.k + min(self.k, 16 + self.k // 4) if final or self.selective else 0
        rows, bounds, keys, self.limit, n_scored = rescore(
            values, known, self.target, columns, allowed, self.distance.form, self.sign, self.k,
            self.ceiling, rows, bounds, self.scale, self.limit, n_seeds, final,
        )  # fmt: skip
        if self.trace:
            self.trace.nbytes += n_scored * len(self.q) * values.itemsize
        return rows, bounds, keys

    def _settled(self, rows: Indices, keys: Floats) -> tuple[Floats, Indices]:
        """Rank by the kernels' keys, and by the definition wherever rounding could matter."""
        order, form = keys.argsort(), self.distance.form
        distances, doubtful = settle(keys, order, form, len(self.q), self.ceiling)
        rows = rows[order]
        if not len(doubtful):
            return distances[: self.options.k], rows[: self.options.k]
        if form != LARGEST or distances.max() > SAFE_HIGH:  # a maximum has no rounding
            defined, fast = self.measure(rows[doubtful]), distances[doubtful]
            if (radius := self.options.radius) is not None:
                # A distance that one answer reported is within that radius in the next. Near-ties
                # were reported by the definition, so they need no help.
                alone = np.isclose(fast, radius, (len(self.q) + 8) * 4e-16, 0).sum() == 1
                defined[alone & (fast == radius) & np.isclose(defined, radius, 1e-6, 0)] = radius
            distances[doubtful] = defined
        return self._ranked(distances, rows)

    def measure(self, rows: Indices) -> Floats:
        """These rows' distances, by the definition."""
        distances = np.empty(len(rows))
        for block in blocks(len(rows), len(self.q)):
            values = self.samples.take(rows[block], self.columns)
            distances[block] = self.distance.between(values, self.q)
        return distances

    def _ranked(self, distances: Floats, rows: Indices) -> tuple[Floats, Indices]:
        k, radius = self.options.k, self.options.radius
        self.n_undefined += int(np.isnan(distances).sum())
        kept = (distances <= (math.inf if radius is None else radius)).nonzero()[0]
        keys = self.sign * distances[kept]
        if len(kept) > 4 * k:
            leading = keys <= np.partition(keys, k - 1)[k - 1]
            kept, keys = kept[leading], keys[leading]
        best = kept[np.lexsort((self.samples.ranks(rows[kept]), keys))[:k]]
        return distances[best], rows[best]

    def _included(self, rows: Indices) -> Mask | slice:
        if self.exclude is None:
            return slice(None)
        return np.asarray((rows != self.exclude[:, None]).all(axis=0))

    def _key_of(self, distance: float) -> float:
        if self.distance.form == SQUARES:
            return min(distance * distance, SAFE_HIGH)
        return 2 * distance if self.distance.angular else distance


def _direction_of(q: Floats, distance: Distance, options: Options) -> Floats:
    unit: Floats = normalized(q[None], distance.form)[0]
    if math.isnan(unit[0]):
        kind = "zero" if options.metric == "cosine" else "constant"
        raise InvalidInput(
            f"The {options.metric} distance is undefined, since the query is {kind} on the "
            f"{len(q)} dimensions used; choose another metric or more dimensions."
        )
    return unit
