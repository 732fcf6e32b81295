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
from labkin.search.simd import prefetch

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
def _replace_worst(heap: Floats, items: Indices, size: int, key: float, item: int) -> None:
    """Put `key` in place of a max-heap's root."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= key:
            break
        heap[at], items[at] = heap[child], items[child]
        at = child
    heap[at], items[at] = key, item


@inner
def lowest(bounds: Floats, rows: Indices, allowed: Mask, heap: Floats, found: Indices) -> None:
    """Fill `found` with the positions of the lowest allowed bounds, best first, then with -1."""
    size = len(found)
    for i in range(size):
        heap[i], found[i] = np.inf, -1
    worst = np.float32(np.inf)
    for i in range(len(bounds) if size else 0):
        if bounds[i] < worst and (len(allowed) == 0 or allowed[rows[i]]):
            _replace_worst(heap, found, size, np.float64(bounds[i]), i)
            worst = np.float32(heap[0])
    for last in range(size - 1, 0, -1):
        item = found[0]
        _replace_worst(heap, found, last, heap[last], found[last])
        found[last] = item


@inner
def _fetch(values: Floats, row: int, columns: Indices) -> None:
    start = row * values.shape[1]
    if len(columns):
        for j in range(min(len(columns), 128)):
            prefetch(values, start + columns[j])
    else:
        for j in range(0, min(values.shape[1], 256), 16):
            prefetch(values, start + j)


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

    Returns the rows that can still win, their bounds, their keys, the limit and the number scored.
    Only if `final` are all of them scored, and keys given in place of bounds; a NaN key is left to
    the caller. Bounds times `scale` are keys. `ceiling` is the radius, as an unsigned key.
    Empty `columns`, `allowed` or `bounds` mean that there are none.
    """
    count, width = len(rows), len(q)
    seeds = np.empty(min(n_seeds, len(bounds)), np.intp)
    lowest(bounds, rows, allowed, np.empty(len(seeds), np.float64), seeds)
    size = min(k, count + 1)
    heap, owners = np.empty(size, np.float64), np.empty(size, np.intp)
    for i in range(size):
        heap[i] = limit
    kept, keys = np.empty(count, np.intp), np.empty(count if final else 0, np.float64)
    kept_bounds = np.empty(0 if final else count, np.float32)
    seen = np.empty(len(bounds) if final else 0, np.bool_)
    for i in range(len(seen)):
        seen[i] = False
    gathered = np.empty(len(columns), values.dtype)
    reach = _widened(limit, form, width)
    n_kept = n_scored = 0
    for turn in range(len(seeds) + (count if final else 0)):
        i = seeds[turn] if turn < len(seeds) else turn - len(seeds)
        if i < 0 or (len(seen) and seen[i]) or (len(allowed) and not allowed[rows[i]]):
            continue
        if len(bounds) and bounds[i] * scale > reach:
            continue
        if len(seen):
            seen[i] = True
        following = seeds[turn + 1] if turn + 1 < len(seeds) else min(i + 1, count - 1)
        _fetch(values, rows[max(following, 0)], columns)
        row = values[rows[i]]
        if len(columns):
            for j in range(width):
                gathered[j] = row[columns[j]]
            row = gathered
        distance = _size(row, q, form)
        key = sign * distance
        n_scored += 1
        if key > reach or distance > _widened(ceiling, form, width):
            continue
        if key < heap[0] and _widened(distance, form, width) < ceiling:
            _replace_worst(heap, owners, size, key, i)
            reach = _widened(heap[0], form, width)
        if final:
            kept[n_kept], keys[n_kept] = rows[i], key
            n_kept += 1
    left = 0
    if final:
        for i in range(n_kept):
            kept[left], keys[left] = kept[i], keys[i]
            left += not keys[i] > reach
    else:
        reach /= scale
        for i in range(count):
            kept[left], kept_bounds[left] = rows[i], bounds[i]
            left += (bounds[i] <= reach) & (len(allowed) == 0 or allowed[rows[i]])
    return kept[:left], kept_bounds[:left], keys[:left], heap[0], n_scored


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
