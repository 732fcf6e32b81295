"""The box stage: similar samples lie in blocks, and a block's bounding box can rule it out whole.

A sample is its leading components h and the norm r of the rest. |h_x - h_q|^2 + (r_x - r_q)^2 is
at most its squared distance, and with r_x + r_q at least.
"""

from typing import NamedTuple

import numpy as np
from numba import boolean, float32, float64, int32, intp
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from labkin.search.arrays import aligned_zeros
from labkin.search.frame import rest_norm
from labkin.search.jit import array, kernel
from labkin.search.picking import lowest
from labkin.search.simd import LANES, at_most, larger, load, prefetch, spread, store
from labkin.tables.table import Floats, Indices, Mask

_GROUP = 8  # dimensions read before a block is looked at again


class Boxes(NamedTuple):
    points: Floats  # (blocks, dimensions, LANES)
    members: NDArray[np.int32]  # (blocks, LANES); -1 pads the last block
    low: Floats  # (dimensions, blocks rounded up to LANES)
    high: Floats

    @classmethod
    def around(cls, points: Floats) -> "Boxes":
        order = _split(points)
        members = np.pad(order, (0, -len(order) % LANES), constant_values=-1).reshape(-1, LANES)
        blocks = aligned_zeros((len(members), points.shape[1], LANES), np.float32)
        blocks[:] = points[np.where(members < 0, order[-1], members)].transpose(0, 2, 1)
        padding = (0, 0), (0, -len(blocks) % LANES)
        low, high = (np.pad(edge.T, padding).copy() for edge in (blocks.min(2), blocks.max(2)))
        return cls(blocks, members.astype(np.int32), low, high)


def _split(points: Floats) -> Indices:
    """The order of a k-d tree's leaves: halve along the widest dimension, down to blocks."""
    order = np.arange(len(points))
    runs = [order]
    while runs:
        run = runs.pop()
        if len(run) > LANES:
            widest = points[run[:: len(run) // 128 + 1]].var(axis=0).argmax()
            half = -(-len(run) // (2 * LANES)) * LANES
            run[:] = run[np.argpartition(points[run, widest], half)]
            runs += run[:half], run[half:]
    return order


_STAGE = array(float32, 3), array(int32, 2), array(float32, 2), array(float32, 2)
_QUERY = array(float32), array(intp), float64, float64, float64, array(boolean)


@kernel((*_STAGE, *_QUERY, float64, intp))
def box_bounds(
    points: Floats,
    members: NDArray[np.int32],
    low: Floats,
    high: Floats,
    scores: Floats,
    order: Indices,
    squares: float,
    sign: float,
    slack: float,
    allowed: Mask,
    limit: float,
    n_best: int,
) -> tuple[Indices, Floats, int]:
    """The allowed rows with a bound up to `limit`, their bounds, and the cells read.

    Dimensions are read in `order`. If `n_best` is set, only that many blocks are, the likeliest.
    """
    n_blocks, width = points.shape[:2]
    q = np.empty(width, np.float32)
    for j in range(width - 1):
        q[j] = scores[j]
    q[width - 1] = sign * rest_norm(scores, width - 1, squares, slack)
    factor, shift = sign - 8 * slack, 12 * slack * squares
    reach = np.empty(low.shape[1], np.float32)
    near, far = (low, high) if sign > 0 else (high, low)
    for at in range(0, len(reach), LANES):
        total = spread(0.0)
        for j in range(width):
            under = load(near, j * len(reach) + at) - q[j]
            gap = larger(larger(under, spread(q[j]) - load(far, j * len(reach) + at)), 0.0)
            total = total + gap * gap
        store(reach, at, total * factor - shift)
    visits = np.empty(min(n_best, n_blocks) if n_best else n_blocks, np.intp)
    n_visits = 0
    if n_best:
        n_visits = len(visits)
        lowest(reach[:n_blocks], order, allowed[:0], np.empty(n_visits, np.float64), visits)
    else:
        for block in range(n_blocks):
            visits[n_visits] = block
            n_visits += reach[block] <= limit
    rows, bounds = np.empty(n_visits * LANES, np.intp), np.empty(n_visits * LANES, np.float32)
    line = np.empty(LANES, np.float32)
    count = cells = 0
    for visit in range(n_visits):
        block, following = visits[visit], visits[min(visit + 1, n_visits - 1)]
        total, passing = spread(0.0), 0
        for group in range(0, width, _GROUP):
            for j in order[group : group + _GROUP]:
                for part in range(0, LANES, 16):
                    prefetch(points, (following * width + j) * LANES + part)
                gap = load(points, (block * width + j) * LANES) - q[j]
                total = total + gap * gap
                cells += LANES
            passing = at_most(total * factor - shift, limit)
            if sign > 0 and not passing:
                break
        store(line, 0, total * factor - shift)
        while passing:
            lane = trailing_zeros(passing)
            passing &= passing - 1
            row = members[block, lane]
            rows[count], bounds[count] = row, line[lane]
            count += row >= 0 and (len(allowed) == 0 or allowed[row])
    return rows[:count], bounds[:count], cells
