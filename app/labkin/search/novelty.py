"""How unusual a query's best distance is among those of the dataset's own samples."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labkin.search.distances import SQUARES, Distance, normalized
from labkin.search.engine import Engine
from labkin.search.options import Metric, Options
from labkin.search.probe import Answer
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices, Mask

FEWEST = 5  # distances; fewer do not show what is usual
_DEVIATIONS = 2.5
_WIDE = 0.8  # only beyond this quantile of distances does the way from the mean count
_NINTH_DECILE = 1.2816  # standard deviations above the median
_MEASURED = 256  # samples
_PAST_COPIES = 4  # neighbors to look through for one that is no copy
_QUICK_CELLS = 1e9  # a fit that reads no more can run within a request
_REFIT, _FORGET = 0.1, 0.5  # shares of the samples that came or went since the fit


def fence(distances: Sequence[float], deviations: float) -> float:
    """The distance that lies so many standard deviations above the median, on a log scale.

    The deviation is read off the ninth decile: the upper tail is the one that matters, and the
    outliers beyond it cannot hide themselves. Few or equal distances keep a margin all the same.
    """
    ordered, n = sorted(distances), len(distances)
    median, decile = ordered[n // 2], ordered[max(n // 2, (n - 1) * 9 // 10)]
    with np.errstate(all="ignore"):
        reach = np.power(decile / median, deviations / _NINTH_DECILE)
    return median * float(np.fmax(reach, 1.1 + 3 / n))


def drawn(rows: Indices, count: int) -> Indices:
    """At most `count` of `rows`, the same ones each time."""
    return rows if len(rows) <= count else np.random.default_rng(0).choice(rows, count, False)


def has_distance(values: Floats, metric: Metric) -> Mask:
    """False for the zero or constant rows, where `metric` is cosine or correlation."""
    distance, defined = Distance.of(metric, None, None, 0), np.ones(len(values), bool)
    if distance.angular:
        for block in blocks(*values.shape):
            defined[block] = ~np.isnan(normalized(values[block], distance.form)[:, 0])
    return defined


class Usual:
    """What is usual for `distances`, those from the samples `values` to their nearest others.

    Among thousands of noisy features all distances are alike, and a sample without any structure
    is barely farther from its neighbor than others are. It is nearer to the mean, though. So
    there is a second fence, on distance^2 over the distance from the mean.
    """

    def __init__(self, values: Floats, distances: Floats, metric: Metric) -> None:
        self.distances: list[float] = np.sort(distances).tolist()
        self.typical = self.distances[len(values) // 2]
        self.fence = fence(self.distances, _DEVIATIONS)
        self._wide = self.distances[int(_WIDE * len(values))]
        self._distance = Distance.of(metric, None, None, 0)
        self._mean = values.mean(axis=0, dtype=np.float64)
        parts = (self._from_mean(values[rows]) for rows in blocks(*values.shape))
        with np.errstate(all="ignore"):
            relative = distances * (distances / np.concatenate(list(parts)))
        self._relative_fence = fence(np.nan_to_num(relative, nan=np.inf).tolist(), _DEVIATIONS)

    def threshold(self, distance: float, point: Floats, *, stored: bool) -> float:
        """The distance beyond which `point`, whose best is `distance`, has no close match."""
        if not self._wide < distance <= self.fence:
            return self.fence
        from_mean = float(self._from_mean(point[None])[0])
        if not stored:  # the stored samples pulled the mean towards themselves
            from_mean *= 1 - 1 / len(self.distances)
        second = math.sqrt(self._relative_fence) * math.sqrt(from_mean)
        return max(self._wide, second) if second < self.fence else self.fence

    def _from_mean(self, points: Floats) -> Floats:
        if self._distance.form != SQUARES:
            return self._distance.between(points, self._mean)
        gaps = (points - self._mean) / self.typical  # several times quicker, as no tie is at stake
        return np.asarray(np.sqrt(np.vecdot(gaps, gaps)) * self.typical)


class Novelty(NamedTuple):
    """`distance_percentile` of the stored samples have a nearer neighbor than this query has."""

    no_close_match: bool | None = None
    distance_percentile: float | None = None
    typical_distance: float | None = None


class _Fit(NamedTuple):
    usual: Usual | None
    n_samples: int
    n_changes: int


class Reference:
    """What is usual under each metric, measured on some of the samples that `engine` searches.

    It takes over the fits of an `earlier` revision, until too many samples have come or gone.
    """

    def __init__(
        self, engine: Engine, shape: tuple[int, int], live: Mask | None, earlier: "Reference | None"
    ) -> None:
        n_rows, width = shape
        self._engine = engine
        self._rows = np.arange(n_rows) if live is None else np.flatnonzero(live)
        self._n_changes = 2 * n_rows - len(self._rows)  # an arrival counts, and a removal again
        self._small = min(n_rows, _MEASURED) * n_rows * width <= _QUICK_CELLS
        self._fits: dict[Metric, _Fit] = earlier._fits if earlier else {}

    def prepare(self, metric: Metric) -> None:
        if metric not in ("minkowski", "ul") and not self._is_within(_REFIT, metric):
            self._fits[metric] = _Fit(self._measure(metric), len(self._rows), self._n_changes)

    def is_due(self, options: Options) -> bool:
        """Whether the next query will wait for a fit. Only a small dataset's queries ever do."""
        return self._small and _is_plain(options) and not self._is_within(_REFIT, options.metric)

    def judge(self, answer: Answer, options: Options) -> Novelty:
        """All None for a distance of another kind than the fit's, and while there is no fit."""
        hits, probe = answer
        if not (len(hits.rows) and probe.columns is None and _is_plain(options)):
            return Novelty()
        if self._small:
            self.prepare(options.metric)
        usual = self._is_within(_FORGET, options.metric) and self._fits[options.metric].usual
        if not usual:
            return Novelty()
        best = float(hits.distances[0])
        threshold = usual.threshold(best, probe.point, stored=probe.exclude is not None)
        percentile = 100 * bisect_left(usual.distances, best) / len(usual.distances)
        return Novelty(best > threshold, percentile, usual.typical)

    def _is_within(self, share: float, metric: Metric) -> bool:
        fit = self._fits.get(metric)
        return fit is not None and abs(self._n_changes - fit.n_changes) <= share * fit.n_samples

    def _measure(self, metric: Metric) -> Usual | None:
        rows = drawn(self._rows, _MEASURED)
        values = self._engine.take(rows)
        defined = has_distance(values, metric)
        rows, values = rows[defined], values[defined]
        found = self._engine.search_batch(values, Options(_PAST_COPIES, metric), exclude=rows)
        nearest = np.array([next(filter(None, hits.distances), 0.0) for hits in found])
        apart = nearest > 0
        return Usual(values[apart], nearest[apart], metric) if apart.sum() >= FEWEST else None


def _is_plain(options: Options) -> bool:
    whole = options.dims is None and options.metric not in ("minkowski", "ul")
    return whole and options.direction == "nearest"
