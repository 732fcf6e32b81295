"""Scores candidates from the stored values, most promising first.

Kernels rank by *key*: the sum behind a distance (its square, for Euclidean), negated for farthest,
so that lower is always better. A stage's bound is a key that the sample cannot beat.
"""

import numpy as np
from numba import boolean, float32, float64, intp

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
from labkin.tables.table import Floats, Indices, Mask

Query = tuple[Floats, Floats, Floats, Indices, int, float, float, float]
Queue = tuple[Indices, Indices, Floats, Floats]  # turns, rows, unsigned keys and gathered columns
Best = tuple[Floats, Indices, Queue]  # a heap of the k best keys, its unused items, rows to score

_TOGETHER = 4
_SMALL_ANGLE = 1e-6  # under this key, 2 - 2 cos has lost too many digits to be reported


@inner
def _widened(key: float, form: int, width: int) -> float:
    """The worst key that another order of summation could still rank with this one."""
    floor = 1e-10 if form >= COSINE else SAFE_LOW
    return key + abs(key) * (width + 8) * 1e-15 + floor


@inner
def _term(gap: float, form: int) -> float:
    return gap * gap if form == SQUARES else abs(gap)


@inner
def _sums(values: Floats, rows: Indices, q: Floats, form: int) -> tuple[float, ...]:
    """Four rows at once: memory serves four streams faster than one, and `q` is read once."""
    a, b, c, d = values[rows[0]], values[rows[1]], values[rows[2]], values[rows[3]]
    first = second = third = fourth = 0.0
    for j in range(len(q)):
        first += _term(difference(a[j], q[j]), form)
        second += _term(difference(b[j], q[j]), form)
        third += _term(difference(c[j], q[j]), form)
        fourth += _term(difference(d[j], q[j]), form)
    return first, second, third, fourth


@inner
def _largest_gap(row: Floats, q: Floats) -> float:
    bits = np.int64(0)  # sizes order as their bits do, and an integer maximum vectorises
    for j in range(len(q)):
        bits = max(bits, np.float64(abs(row[j] - q[j])).view(np.int64))
    return float(np.int64(bits).view(np.float64))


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
def _measure(query: Query, count: int, queue: Queue) -> None:
    """Give the first `count` rows of the queue their unsigned keys."""
    values, _, q, columns, form = query[:5]
    _, rows, sizes, gathered = queue
    if len(columns):
        for slot in range(count):
            row, rows[slot] = values[rows[slot]], slot
            for j in range(len(q)):
                gathered[slot, j] = row[columns[j]]
        values = gathered
    for slot in range(count, _TOGETHER):
        rows[slot] = rows[0]
    if form <= ABSOLUTES:
        for slot, total in enumerate(_sums(values, rows, q, form)):
            sizes[slot] = min(total, SAFE_HIGH)
        return
    for slot in range(count):
        if form == LARGEST:
            sizes[slot] = min(_largest_gap(values[rows[slot]], q), 1e308)
        else:
            sizes[slot] = _squared_chord(values[rows[slot]], q, form == CORRELATION)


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
def _offer(query: Query, size: float, best: Best) -> float:
    """Put a row among the best if it belongs. Returns its key, or infinity past the radius."""
    _, _, q, _, form, sign, ceiling, _ = query
    heap, owners, _ = best
    if size > _widened(ceiling, form, len(q)):
        return np.inf
    if sign * size < heap[0] and _widened(size, form, len(q)) < ceiling:
        replace_worst(heap, owners, len(heap), sign * size, 0)
    return sign * size


@inner
def _score(
    query: Query, rows: Indices, bounds: Floats, picked: Indices, keys: Floats, best: Best
) -> int:
    """Give each `picked` position its key, or infinity if it cannot win. Returns the rows read."""
    values, known, q, columns, form, _, _, scale = query
    heap, _, queue = best
    turns, waiting, sizes, _ = queue
    n_read = count = 0
    for turn, i in enumerate(picked):
        if i < 0 or (len(bounds) and bounds[i] * scale > _widened(heap[0], form, len(q))):
            keys[turn] = np.inf
        elif len(known) and known[rows[i]]:
            keys[turn] = _offer(query, known[rows[i]], best)
        else:
            _fetch(values, rows[i], columns)
            turns[count], waiting[count] = turn, rows[i]
            count += 1
        if count == _TOGETHER or (count and turn == len(picked) - 1):
            _measure(query, count, queue)
            for slot in range(count):
                keys[turns[slot]] = _offer(query, sizes[slot], best)
                if len(known):
                    known[rows[picked[turns[slot]]]] = sizes[slot]
            n_read, count = n_read + count, 0
    return n_read


_QUERY = array(float64), array(intp), array(boolean), intp, float64, intp, float64
_CANDIDATES = array(intp), array(float32), float64, float64, intp, boolean


@kernel(*((array(dtype, 2), float64[::1], *_QUERY, *_CANDIDATES) for dtype in (float32, float64)))
def rescore(
    values: Floats,
    known: Floats,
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
    `known` keeps each row's unsigned key between calls, and is 0 until then.
    Empty `known`, `columns`, `allowed` or `bounds` mean that there are none.
    """
    query = values, known, q, columns, form, sign, ceiling, scale
    heap = np.full(min(k, len(rows) + 1), limit)
    turns, waiting = np.empty((2, _TOGETHER), np.intp)
    queue = turns, waiting, np.empty(_TOGETHER), np.empty((_TOGETHER, len(columns)), values.dtype)
    best = heap, np.empty(len(heap), np.intp), queue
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
