"""Principal components: all of them for `basis=pca`, or the leading few for the index."""

from typing import NamedTuple

import numpy as np

from labkin.errors import TooLarge
from labkin.search.samples import Samples
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices

MAX_COMPONENTS = 10_000  # the time to find them all grows as the cube of their number
_NEGLIGIBLE = 1e-13  # of the largest eigenvalue: below it lies only the rounding of the product


class Rotation(NamedTuple):
    """Maps features to all the principal components of the live samples."""

    mean: Floats
    axes: Floats  # (features, rank)
    columns: Indices | None

    @classmethod
    def of(cls, samples: Samples, columns: Indices | None) -> "Rotation":
        moments = samples.moments
        mean = moments.mean if columns is None else moments.mean[columns]
        if (rank := min(len(samples.live_rows), len(mean))) > MAX_COMPONENTS:
            raise TooLarge(
                f"basis=pca would need {rank:,} principal components, and computes at most "
                f"{MAX_COMPONENTS:,}; use basis=features, or search fewer features."
            )
        centered = samples.take(samples.live_rows, columns) - mean
        centered /= max(centered.max(initial=0), -centered.min(initial=0)) or 1
        return cls(mean, _all_axes(centered), columns)

    def scores(self, samples: Samples) -> Floats:
        """Every row on the components."""
        rows = np.arange(len(samples))
        scores = np.empty((len(rows), self.axes.shape[1]))
        for block in blocks(len(rows), len(self.mean), least=256):
            scores[block] = (samples.take(rows[block], self.columns) - self.mean) @ self.axes
        return scores

    def apply(self, q: Floats) -> Floats:
        return ((q if self.columns is None else q[self.columns]) - self.mean) @ self.axes


def _all_axes(centered: Floats) -> Floats:
    if not centered.any():
        return np.eye(centered.shape[1], 1)
    wide = len(centered) < centered.shape[1]
    eigenvalues, vectors = np.linalg.eigh(centered @ centered.T if wide else centered.T @ centered)
    vectors = vectors[:, eigenvalues > _NEGLIGIBLE * eigenvalues[-1]][:, ::-1]
    axes = np.linalg.qr(centered.T @ vectors)[0] if wide else vectors
    # An axis has no sign of its own, yet correlation over components depends on it.
    return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])]))


def leading_axes(centered: Floats, count: int) -> Floats:
    """Orthonormal float32 rows near the `count` leading axes, by subspace iteration.

    Bounds hold on any orthonormal axes; better ones only make them tighter.
    """
    width = centered.shape[1]
    if width <= 4 * count:
        vectors = np.linalg.eigh((centered.T @ centered).astype(np.float64))[1]
    else:
        span = centered.T @ np.random.default_rng(0).standard_normal((len(centered), count), "f4")
        span = centered.T @ (centered @ np.linalg.qr(span)[0])
        span = np.linalg.qr(span.astype(np.float64))[0]
        scores = centered @ span.astype(np.float32)
        vectors = span @ np.linalg.eigh((scores.T @ scores).astype(np.float64))[1]
    return np.ascontiguousarray(vectors[:, ::-1][:, :count].T, np.float32)
