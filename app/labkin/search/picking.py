"""Picks positions by their bounds, inside kernels. Empty `allowed` means that all rows are."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from labkin.search.jit import inner
from labkin.search.simd import LANES, at_most, load
from labkin.tables.table import Floats, Indices, Mask


@inner
def replace_worst(heap: Floats, items: Indices, size: int, key: float, item: int) -> None:
    """Put `key` in place of a max-heap's root."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heap[min(child + 1, size - 1)] > heap[child]  # a branch would be mispredicted
        if heap[child] <= key:
            break
        heap[at], items[at] = heap[child], items[child]
        at = child
    heap[at], items[at] = key, item


@inner
def _flags(bounds: Floats, start: int, limit: float) -> int:
    """Bit i says whether `bounds[start + i]` is at most `limit`."""
    if start + LANES <= len(bounds):
        return int(at_most(load(bounds, start), limit))
    flags = 0
    for i in range(len(bounds) - start):
        flags |= int(bounds[start + i] <= limit) << i
    return flags


@inner
def within(bounds: Floats, rows: Indices, allowed: Mask, limit: float, found: Indices) -> int:
    """Fill `found` with the positions of the allowed bounds up to `limit`, and count them."""
    count, limit = 0, limit + abs(limit) * 1e-6 + 1e-30  # room for its rounding to float32
    if not len(bounds):
        for i in range(len(rows)):
            found[count] = i
            count += len(allowed) == 0 or allowed[rows[i]]
    for start in range(0, len(bounds), LANES):
        flags = _flags(bounds, start, limit)
        while flags:
            found[count] = i = start + trailing_zeros(flags)
            count += len(allowed) == 0 or allowed[rows[i]]
            flags &= flags - 1
    return count


@inner
def lowest(bounds: Floats, rows: Indices, allowed: Mask, heap: Floats, found: Indices) -> None:
    """Fill `found` with the positions of the lowest allowed bounds, best first, then with -1."""
    size = len(found)
    for i in range(size):
        heap[i], found[i] = np.inf, -1
    for start in range(0, len(bounds) if size else 0, LANES):
        flags = _flags(bounds, start, heap[0])
        while flags:
            i = start + trailing_zeros(flags)
            if bounds[i] < heap[0] and (len(allowed) == 0 or allowed[rows[i]]):
                replace_worst(heap, found, size, np.float64(bounds[i]), i)
            flags &= flags - 1
    for last in range(size - 1, 0, -1):
        item = found[0]
        replace_worst(heap, found, last, heap[last], found[last])
        found[last] = item


@inner
def strike(seeds: Indices, ascending: Indices) -> None:
    """Make the `seeds` among these positions negative, so that they are not scored again."""
    for seed in seeds:
        low, high = 0, len(ascending)
        while low < high:
            middle = (low + high) // 2
            if max(ascending[middle], ~ascending[middle]) < seed:
                low = middle + 1
            else:
                high = middle
        if low < len(ascending) and ascending[low] == seed:
            ascending[low] = ~seed
