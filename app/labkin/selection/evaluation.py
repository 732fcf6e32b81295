"""How well some features stand in for all of them, with labels and without."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import (
    adjusted_mutual_info_score,
    normalized_mutual_info_score,
    silhouette_score,
)
from sklearn.neighbors import NearestNeighbors

from labkin.search.agreement import Agreement
from labkin.selection.columns import centered
from labkin.tables.table import Floats, Indices

MAX_EVALUATED = 1_000  # samples; every measure here is quadratic in them
_RANDOM_DRAWS = 5
_SEEDS = range(5)
FOLDS = 5


class Scores(NamedTuple):
    """Shares from 0 to 1: k-means against the classes, and leave-one-out 1-NN accuracy."""

    acc: float
    nmi: float
    one_nn: float


def score(values: Floats, labels: Indices, seeds: Iterable[int] = range(20)) -> Scores:
    """Score (n_samples, n_features) against known classes; ACC and NMI are means over `seeds`."""
    _, classes = np.unique(labels, return_inverse=True)
    clusterings = [_k_means(values, classes, seed) for seed in seeds]
    right = [_matching(clusters, classes)[clusters] == classes for clusters in clusterings]
    shared = [normalized_mutual_info_score(classes, clusters) for clusters in clusterings]
    nearest = _nearest(values - values.mean(axis=0, dtype=np.float64))
    return Scores(*(float(np.mean(one)) for one in (right, shared, classes[nearest] == classes)))


class Trial:
    """A seeded subsample of `rows`, on which sets of features are compared with all `features`."""

    def __init__(self, values: Floats, rows: Indices, features: Indices, seed: int) -> None:
        self.seed = seed
        self.rows = np.sort(np.random.default_rng(seed).permutation(rows)[:MAX_EVALUATED])
        self.k = int(np.clip(len(self.rows) // 5, 1, 10))
        self._values, self._features = values, features
        self.everything = self.view(features)
        distances = _squared_distances(self.everything)
        last = np.partition(distances, self.k - 1, axis=1)[:, self.k - 1 : self.k]
        self._near = distances <= last * (1 + 1e-5)  # one tied with the last counts too

    def view(self, features: Indices) -> Floats:
        """The subsample's values of `features`, centred and free of units."""
        return centered(self._values, self.rows, features)

    def neighbors(self, view: Floats) -> Indices:
        """(n_samples, k): each sample's nearest others in `view`."""
        return np.argpartition(_squared_distances(view), self.k - 1, axis=1)[:, : self.k]

    def kept(self, view: Floats) -> float:
        """The share of the neighbors in `view` that are neighbors on all features too."""
        return float(np.take_along_axis(self._near, self.neighbors(view), axis=1).mean())

    def random_views(self, count: int) -> Iterable[Floats]:
        # A stream of its own, so that no draw repeats what a selector with this seed drew.
        rng = np.random.default_rng([self.seed, count])
        for _ in range(1 if count == len(self._features) else _RANDOM_DRAWS):
            yield self.view(rng.choice(self._features, count, replace=False))

    def kept_at_random(self, count: int) -> float:
        return float(np.mean([self.kept(view) for view in self.random_views(count)]))


def silhouette(view: Floats, clusters: Indices) -> float | None:
    """Near 1 for clusters far apart, and near 0 for clusters that overlap."""
    defined = 1 < len(np.unique(clusters)) < len(clusters)
    return float(silhouette_score(view, clusters)) if defined else None


def batch_effect(neighbors: Indices, clusters: Indices, batches: Indices) -> dict[str, Any]:
    """How far the neighbors and clusters follow `batches`, which is -1 where unknown."""
    found, known = Agreement.of(neighbors, batches), batches >= 0
    groups = [batches[known], clusters[known]]
    comparable = all(1 < len(np.unique(group)) < len(group) for group in groups)
    agreement = adjusted_mutual_info_score(*groups, average_method="min") if comparable else 0
    return {
        "same_batch_neighbors": found.same,
        "same_batch_by_chance": found.by_chance,
        "cluster_agreement": float(agreement),
    }


def compare(trial: Trial, labels: Indices, selected: Scores, count: int) -> dict[str, Any]:
    """The `selected` scores beside those of all features and of `count` random ones."""
    draws = [
        score(_compact(view), labels, [seed]) for seed, view in enumerate(trial.random_views(count))
    ]
    return {
        "selected": selected._asdict(),
        "all": score_view(trial.everything, labels)._asdict(),
        "random": Scores(*np.mean(draws, axis=0).tolist())._asdict(),
    }


def score_view(view: Floats, labels: Indices) -> Scores:
    return score(_compact(view), labels, _SEEDS)


def score_held_out(trial: Trial, labels: Indices, select: Callable[[Indices], Indices]) -> Scores:
    """Score each sample on features chosen without it; `select` gets the rows to leave out."""
    _, classes = np.unique(labels, return_inverse=True)
    shuffled = np.random.default_rng(trial.seed).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    by_neighbor = np.empty_like(classes)
    by_cluster = np.empty((len(_SEEDS), len(classes)), np.intp)
    for fold in range(min(FOLDS, len(classes))):
        held = by_class[fold::FOLDS]
        view = _compact(trial.view(select(trial.rows[held])))
        by_neighbor[held] = classes[_nearest(view)[held]]
        for seed in _SEEDS:
            clusters = _k_means(view, classes, seed)
            matching = _matching(clusters, classes, np.delete(np.arange(len(classes)), held))
            by_cluster[seed, held] = matching[clusters[held]]
    shared = [normalized_mutual_info_score(classes, predicted) for predicted in by_cluster]
    results = by_cluster == classes, shared, by_neighbor == classes
    return Scores(*(float(np.mean(one)) for one in results))


def _squared_distances(view: Floats) -> Floats:
    """Between the centred rows, with infinity from each to itself."""
    distances: Floats = view @ view.T
    lengths = distances.diagonal().copy()
    distances *= -2
    distances += lengths
    distances += lengths[:, None]
    np.maximum(distances, 0, out=distances)
    np.fill_diagonal(distances, np.inf)
    return distances


def _nearest(view: Floats) -> Indices:
    nearest: Indices = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(view).kneighbors()[1]
    return nearest[:, 0]


def _compact(view: Floats) -> Floats:
    """The same distances in no more columns than there are samples, to keep k-means quick."""
    if view.shape[1] <= len(view):
        return view
    values, vectors = np.linalg.eigh(view @ view.T)
    compact: Floats = vectors * np.sqrt(np.maximum(values, 0))
    return compact


def _k_means(values: Floats, classes: Indices, seed: int) -> Indices:
    # Duplicate samples can leave a cluster empty, which the scores then show.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters: Indices = KMeans(classes.max() + 1, n_init=1, random_state=seed).fit_predict(
            values
        )
    return clusters


def _matching(clusters: Indices, classes: Indices, rows: Indices | slice = slice(None)) -> Indices:
    """Each cluster's class, under the one-to-one pairing that gets most of `rows` right."""
    counts = np.zeros((classes.max() + 1,) * 2)
    np.add.at(counts, (clusters[rows], classes[rows]), 1)
    matching: Indices = linear_sum_assignment(counts, maximize=True)[1]
    return matching
