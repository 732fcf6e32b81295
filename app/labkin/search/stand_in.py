"""Narrows a search whose metric has no kernel, through the stages of one that has.

For r <= p, the r-norm of d differences is at most d^(1/r) / l^(1/p) times the p-norm of their l
largest. So the nearest by Minkowski or UL lie within a known Euclidean or Manhattan radius.
"""

from dataclasses import replace

import numpy as np

from labkin.search.driver import Search
from labkin.search.options import Metric, Options
from labkin.search.rows import NO_BOUNDS
from labkin.search.stages import MIN_SWEPT, Bounded, Stages


def narrow_by_stand_in(stages: Stages, search: Search) -> Bounded | None:
    samples, width, (_, p, l) = search.samples, len(search.q), search.distance
    if search.sign < 0 or not search.selective or len(samples.base) < MIN_SWEPT:
        return None
    metric: Metric = "euclidean" if p >= 2 else "manhattan"
    allowed = search.allowed if len(search.allowed) else None

    def stand_in(options: Options) -> Search:
        other = Search(samples, search.q, options, search.columns, allowed, None, search.trace)
        other.priorities = search.priorities
        return other

    options = Options(2 * search.k, metric, c=search.options.c, dims=search.options.dims)
    likely = stand_in(options)
    distances = np.sort(search.measure(likely.finish(stages.narrow(likely))[1]))
    if len(distances) < search.k:
        return None
    stretch = width ** (1 / 2 if p >= 2 else 1) / (l or width) ** (1 / p) * (1 + 1e-9)
    radius = float(distances[search.k - 1]) * stretch
    if not radius < 1e130:
        return None
    ball = stand_in(replace(options, k=len(samples), radius=radius))
    bounded = stages.narrow(ball)
    return bounded and (np.append(ball.tighten(*bounded)[0], ball.strays), NO_BOUNDS)
