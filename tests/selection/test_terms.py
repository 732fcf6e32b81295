import numpy as np
import pytest
from scipy import sparse

from labkin.selection import terms
from labkin.selection.multiplicative import Factors

SHAPES = {"X": (9, 7), "W": (7, 4), "H": (4, 7), "F": (9, 3), "G": (4, 3)}
rng = np.random.default_rng(0)
MATRICES = {letter: rng.uniform(0.1, 1, shape) for letter, shape in SHAPES.items()}
X, W, H, F, G = MATRICES.values()
SIGNED, GRAPH = (M + M.T for M in (rng.standard_normal((9, 9)), rng.random((7, 7))))


def l21(M):
    return np.linalg.norm(M, axis=1).sum()


def scatter_difference(u):
    groups = [X[F.argmax(axis=1) == k] for k in range(3)]
    within = sum(len(group) * np.cov(group.T, bias=True) for group in groups)
    between = len(X) * np.cov(X.T, bias=True) - within
    return within - u * between


TERMS = {
    "robust reconstruction": (terms.Regression("X", "H", True), l21(X - X @ W @ H)),
    "reconstruction": (terms.Regression("X", "H", False), ((X - X @ W @ H) ** 2).sum()),
    "labels": (terms.Regression("F", "G", True), l21(F - X @ W @ G)),
    "lda": (terms.Discriminant(0.3), np.trace(W.T @ scatter_difference(0.3) @ W)),
    "l21": (terms.Sparsity(True), l21(W)),
    "l1": (terms.Sparsity(False), np.abs(W).sum()),
    "orthogonal W": (terms.Orthogonality("W"), np.linalg.norm(W.T @ W - np.eye(4)) ** 2 / 2),
    "orthogonal F": (terms.Orthogonality("F"), np.linalg.norm(F.T @ F - np.eye(3)) ** 2 / 2),
    "samples": (
        terms.SampleSmoothness(sparse.csr_array(SIGNED)),
        np.trace(W.T @ X.T @ SIGNED @ X @ W),
    ),
    "features": (
        terms.FeatureSmoothness(sparse.csr_array(GRAPH)),
        np.trace(H @ (np.diag(GRAPH.sum(axis=1)) - GRAPH) @ H.T),
    ),
}


@pytest.mark.parametrize("name", TERMS)
def test_value_is_the_formula(name):
    term, expected = TERMS[name]
    assert term.value(Factors(**MATRICES)) == pytest.approx(expected)


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize("letter", "WHFG")
def test_gradient_is_the_numerical_one_in_non_negative_parts(name, letter):
    term, _ = TERMS[name]
    numerical = np.empty(SHAPES[letter])
    for cell in np.ndindex(numerical.shape):
        step = np.zeros_like(numerical)
        step[cell] = 1e-6
        up, down = (
            term.value(Factors(**MATRICES | {letter: MATRICES[letter] + sign * step}))
            for sign in (1, -1)
        )
        numerical[cell] = (up - down) / 2e-6
    plus, minus = term.gradient(Factors(**MATRICES), letter) or (0, 0)
    assert min(np.min(plus), np.min(minus)) >= 0
    np.testing.assert_allclose(plus - minus, numerical, rtol=1e-5, atol=1e-5)
