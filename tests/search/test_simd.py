import numba
import numpy as np
import pytest

from labkin.search.simd import LANES, SPAN, at_most, integer_dots, larger, load, store, with_sign


@numba.njit
def dots(codes, weights):
    return integer_dots(codes, (0, SPAN), weights, (0, SPAN), SPAN)


@pytest.mark.parametrize("extreme", [False, True])
def test_integer_dots_equal_a_matrix_product_without_overflow(extreme):
    rng = np.random.default_rng(0)
    codes = rng.integers(-128, 128, (2, SPAN), np.int8)
    weights = rng.integers(-32000, 32001, (2, SPAN), np.int16)
    if extreme:
        codes[:], weights[:] = [[-128], [127]], [[-32000], [32000]]
    expected = codes @ weights.astype(float).T
    np.testing.assert_allclose(dots(codes, weights), expected.ravel(), rtol=1e-5)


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
