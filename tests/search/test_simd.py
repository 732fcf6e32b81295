import numba
import numpy as np
import pytest

from labkin.search.simd import LANES, SPAN, add_dots, at_most, larger, load, store, with_sign


@numba.njit
def add_tile(codes, weights, dots):
    rows = 0, SPAN, 2 * SPAN, 3 * SPAN
    add_dots((codes, rows), (weights, rows), (dots, (0, 4, 8, 12)), SPAN)


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("extreme", [False, True])
def test_integer_dots_equal_a_matrix_product_without_overflow(extreme, dtype):
    rng = np.random.default_rng(0)
    codes = rng.integers(-128, 128, (4, SPAN), dtype)
    weights = rng.integers(-32000, 32001, (4, SPAN), np.int16)
    if extreme:
        codes[:], weights[:] = [[-128], [127]] * 2, [[-32000], [32000]] * 2
    add_tile(codes, weights, dots := np.full((4, 4), 1e7, np.float32))
    np.testing.assert_allclose(dots, 1e7 + weights.astype(float) @ codes.T, rtol=1e-5)


def test_lanes_compute_as_numpy_does():
    @numba.njit
    def compute(codes, floats, out):
        lanes = larger(with_sign(load(codes, 3) * 0.5 - load(floats, 1), 1.0), 4.0) + 1
        store(out, 0, lanes)
        return at_most(lanes, 20.0)

    rng = np.random.default_rng(1)
    codes, floats = rng.integers(-128, 128, 70, np.int8), rng.random(70, np.float32)
    flags = compute(codes, floats, out := np.empty(LANES, np.float32))
    expected = np.maximum(np.abs(codes[3:67] * 0.5 - floats[1:65]), 4) + 1
    np.testing.assert_allclose(out, expected, rtol=1e-6)
    assert [flags >> lane & 1 for lane in range(LANES)] == (expected <= 20).tolist()
