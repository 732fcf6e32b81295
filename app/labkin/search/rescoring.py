"""Scores candidates from the stored values, most promising first.

Kernels rank by *key*: the sum behind a distance (its square, for Euclidean), negated for farthest,
so that lower is always better. A stage's bound is a key that the sample cannot beat.
"""

import numpy as np
from numba import boolean, float32, float64, intp

from labkin.search.arrays import Floats, Indices, Mask
from labkin.search.distances import (
    ABSOLUTES,
    CORRELATION,
    COSINE,
    LARGEST,
    SAFE_HIGH,
    SAFE_LOW,
    SQUARES,
)
from labkin.search.jit import array, difference, inner, kernel
from labkin.search.picking import lowest, replace_worst, strike, within
from labkin.search.simd import prefetch

Query = tuple[Floats, Floats, Indices, int, float, float, float]
Best = tuple[Floats, Indices, Floats]  # a heap of the k best keys, their positions, a spare row

_SMALL_ANGLE = 1e-6  # under this key, 2 - 2 cos has lost too many digits to be reported


@inner
def _widened(key: float, form: int, width: int) -> float:
    """The worst key that another order of summation could still rank with this one."""
    floor = 1e-10 if form >= COSINE else SAFE_LOW
    return key + abs(key) * (width + 8) * 1e-15 + floor


@inner
def _gaps(row: Floats, q: Floats, form: int) -> float:
    total = 0.0
    if form == SQUARES:
        for j in range(len(q)):
            total += (row[j] - q[j]) * (row[j] - q[j])
    elif form == ABSOLUTES:
        for j in range(len(q)):
            total += abs(row[j] - q[j])
    else:
        bits = np.int64(0)  # sizes order as their bits do, and an integer maximum vectorises
        for j in range(len(q)):
            bits = max(bits, np.float64(abs(row[j] - q[j])).view(np.int64))
        total = np.int64(bits).view(np.float64)
    return total


@inner
def _squared_chord(row: Floats, unit_q: Floats, centered: bool) -> float:
    """2 - 2 cos, or NaN if it may be undefined. Shifting by one cell keeps the variance precise."""
    shift = np.float64(row[0]) if centered else 0.0
    total = squares = product = 0.0
    for j in range(len(unit_q)):
        value = difference(row[j], shift)
        total += value
        squares += value * value
        product += value * unit_q[j]
    if not SAFE_LOW < squares < SAFE_HIGH:
        return np.nan
    if centered:
        squares -= total * total / len(unit_q)
    return float(min(max(2 - 2 * product / np.sqrt(squares), 0.0), 4.0))


@inner
def _size(row: Floats, q: Floats, form: int) -> float:
    if form >= COSINE:
        return _squared_chord(row, q, form == CORRELATION)
    return min(_gaps(row, q, form), 1e308 if form == LARGEST else SAFE_HIGH)


@inner
def _fetch(values: Floats, row: int, columns: Indices) -> None:
    start = row * values.shape[1]
    if len(columns):
        for j in range(min(len(columns), 128)):
            prefetch(values, start + columns[j])
    else:
        for j in range(0, min(values.shape[1], 256), 16):
            prefetch(values, start + j)


@inner
def _score(
    query: Query, rows: Indices, bounds: Floats, picked: Indices, keys: Floats, best: Best
) -> int:
    """Give each `picked` position its key, or infinity if it cannot win. Returns the rows read."""
    values, q, columns, form, sign, ceiling, scale = query
    heap, owners, gathered = best
    n_read = 0
    for turn, i in enumerate(picked):
        keys[turn] = np.inf
        if i < 0 or (len(bounds) and bounds[i] * scale > _widened(heap[0], form, len(q))):
            continue
        _fetch(values, rows[max(picked[min(turn + 1, len(picked) - 1)], 0)], columns)
        row = values[rows[i]]
        if len(columns):
            for j in range(len(q)):
                gathered[j] = row[columns[j]]
            row = gathered
        size = _size(row, q, form)
        n_read += 1
        if not size > _widened(ceiling, form, len(q)):
            keys[turn] = sign * size
            if sign * size < heap[0] and _widened(size, form, len(q)) < ceiling:
                replace_worst(heap, owners, len(heap), sign * size, i)
    return n_read


_QUERY = array(float64), array(intp), array(boolean), intp, float64, intp, float64
_CANDIDATES = array(intp), array(float32), float64, float64, intp, boolean


@kernel(*((array(dtype, 2), *_QUERY, *_CANDIDATES) for dtype in (float32, float64)))
def rescore(
    values: Floats,
    q: Floats,
    columns: Indices,
    allowed: Mask,
    form: int,
    sign: float,
    k: int,
    ceiling: float,
    rows: Indices,
    bounds: Floats,
    scale: float,
    limit: float,
    n_seeds: int,
    final: bool,
) -> tuple[Indices, Floats, Floats, float, int]:
    """Lower `limit`, the key that k samples are known to reach, by scoring `n_seeds` best bounds.

    Returns the rows that can still win, their bounds, their keys, the limit and the rows read.
    Only if `final` are all of them scored, and keys given in place of bounds; a NaN key is left to
    the caller. Bounds times `scale` are keys. `ceiling` is the radius, as an unsigned key.
    Empty `columns`, `allowed` or `bounds` mean that there are none.
    """
    query, heap = (
        (values, q, columns, form, sign, ceiling, scale),
        np.full(min(k, len(rows) + 1), limit),
    )
    best = heap, np.empty(len(heap), np.intp), np.empty(len(columns), values.dtype)
    n_seeds = min(n_seeds, len(bounds))
    picked, keys = np.empty(n_seeds + len(rows), np.intp), np.empty(n_seeds + len(rows), np.float64)
    seeds, rest = picked[:n_seeds], picked[n_seeds:]
    lowest(bounds, rows, allowed, keys, seeds)
    n_read = _score(query, rows, bounds, seeds, keys, best)
    count = within(bounds, rows, allowed, _widened(heap[0], form, len(q)) / scale, rest)
    kept_bounds = np.empty(0 if final else count, np.float32)
    if not final:
        for turn in range(count):
            kept_bounds[turn], rest[turn] = bounds[rest[turn]], rows[rest[turn]]
        return rest[:count], kept_bounds, keys[:0], heap[0], n_read
    strike(seeds, rest[:count])
    n_read += _score(query, rows, bounds, rest[:count], keys[n_seeds:], best)
    reach, left = min(_widened(heap[0], form, len(q)), 1.7e308), 0
    for turn in range(n_seeds + count):
        if not keys[turn] > reach:
            picked[left], keys[left] = rows[picked[turn]], keys[turn]
            left += 1
    return picked[:left], kept_bounds, keys[:left], heap[0], n_read


@kernel((array(float64), array(intp), intp, intp, float64))
def settle(
    keys: Floats, order: Indices, form: int, width: int, ceiling: float
) -> tuple[Floats, Indices]:
    """The distances for `keys[order]`, which ascend, and the positions of the doubtful ones.

    A distance is in doubt if rounding could change its rank, or its side of the radius.
    """
    distances, doubtful = np.empty(len(order), np.float64), np.empty(len(order), np.intp)
    floor = _SMALL_ANGLE if form >= COSINE else 2 * SAFE_LOW
    count = 0
    for i in range(len(order)):
        key = keys[order[i]]
        size = abs(key)
        distances[i] = np.sqrt(size) if form == SQUARES else size / 2 if form >= COSINE else size
        sure = floor < size < SAFE_HIGH and _widened(size, form, width) < ceiling
        if i > 0 and key <= _widened(keys[order[i - 1]], form, width):
            sure = False
        if i + 1 < len(order) and keys[order[i + 1]] <= _widened(key, form, width):
            sure = False
        doubtful[count] = i
        count += not sure
    return distances, doubtful[:count]
