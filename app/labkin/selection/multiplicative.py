"""Multiplicative updates for objectives built on X ~ XWH, with non-negative X and factors.

Letters follow the DVLR paper. For n samples, d features, l components and c clusters:
W (d, l) selects, H (l, d) reconstructs, F (n, c) holds virtual labels and G (l, c) predicts them.
Products are taken from the right, so nothing is d x d or n x n.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from labkin.tables.blocks import Progress
from labkin.tables.table import Floats

TINY = 1e-12

# A gradient as two non-negative parts: it is the first minus the second.
Split = tuple[Floats, Floats]


class Factors(dict[str, Floats]):
    """X and the factors by letter, with Z = XW kept up to date."""

    def __init__(self, X: Floats, **factors: Floats) -> None:
        super().__init__(X=X, Z=X @ factors["W"], **factors)
        self.letters = tuple(factors)

    def replace(self, letter: str, factor: Floats) -> None:
        self[letter] = factor
        if letter == "W":
            self["Z"] = self["X"] @ factor


class Term(Protocol):
    """One summand of an objective."""

    def value(self, factors: Factors) -> float: ...

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        """The gradient in one factor, or None if the term does not hold that factor."""


Objective = Sequence[tuple[float, Term]]


def starting_factors(
    values: Floats, n_components: int, rng: np.random.Generator, F: Floats | None = None
) -> Factors:
    """Shift centred values to be non-negative, and draw factors of the right magnitude.

    Each column of W starts on the features that follow a random contrast of the clusters, or of
    the samples if there is no F. The order of the features therefore plays no part.
    """
    X = values.astype(np.float64)
    size = min(n_components, X.shape[1])
    contrasts = rng.standard_normal((len(X) if F is None else F.shape[1], size))
    W = np.maximum(X.T @ (contrasts if F is None else F @ contrasts), 0) ** 2 + TINY
    W /= np.linalg.norm(W, axis=0)
    X -= X.min(axis=0)
    Z = X @ W

    def coefficients(target: Floats) -> Floats:
        return np.tile(target.mean(axis=0) / (Z.mean(axis=0).sum() + TINY), (size, 1))

    if F is None:
        return Factors(X, W=W, H=coefficients(X))
    return Factors(X, W=W, F=F, H=coefficients(X), G=coefficients(F))


def minimize(factors: Factors, objective: Objective, max_iter: int, progress: Progress) -> Floats:
    """Update the factors in place, and return the objective after each iteration."""
    objective = [(weight, term) for weight, term in objective if weight]
    history = np.empty(max_iter)
    for iteration in range(max_iter):
        for letter in factors.letters:
            update = _update_labels if letter == "F" else _update
            update(factors, objective, letter)
        history[iteration] = _value(factors, objective)
        progress(iteration / max_iter)
    return history


def _value(factors: Factors, objective: Objective) -> float:
    return sum(weight * term.value(factors) for weight, term in objective)


def _update_labels(factors: Factors, objective: Objective, letter: str) -> None:
    """Undo a step that loses: the LDA term jumps, unforeseen, when a sample changes cluster."""
    previous, loss = factors[letter], _value(factors, objective)
    _update(factors, objective, letter)
    if _value(factors, objective) > loss:
        factors.replace(letter, previous)


def _update(factors: Factors, objective: Objective, letter: str) -> None:
    rising, falling = np.full((2, *factors[letter].shape), TINY)
    for weight, (plus, minus) in _gradients(factors, objective, letter):
        rising += weight * plus
        falling += weight * minus
    # The orthogonality penalties are quartic: a full step swings a norm from s to 1/s and back.
    step = np.sqrt(falling / rising) if letter in "WF" else falling / rising
    factors.replace(letter, np.maximum(factors[letter] * step, TINY))


def _gradients(
    factors: Factors, objective: Objective, letter: str
) -> Iterator[tuple[float, Split]]:
    for weight, term in objective:
        if split := term.gradient(factors, letter):
            yield weight, split
