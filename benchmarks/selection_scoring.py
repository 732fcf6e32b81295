"""How a choice of features is scored: by clustering and classifying their raw values."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.neighbors import NearestNeighbors

from labkin.selection import DVLR, METHODS

PAPER_SETS = ("orl", "coil20", "lung_discrete", "isolet")
SETS = (
    *PAPER_SETS,
    *("yale", "warp_pie", "tox171", "glioma", "lymphoma"),
    *("prostate_ge", "khan", "su", "sorlie", "christensen"),
)
COUNTS = (50, 100)
RANDOM_DRAWS = 10

DVLR1 = {"label_weight": 0, "lda_weight": 0}
DVLR2 = {"lda_weight": 0}
UPDATES = {"solver": "multiplicative"}
VARIANTS = {
    "dvlr1": DVLR1,
    "dvlr2": DVLR2,
    "dvlr-own-clusters": {"n_clusters": None},
    "multiplicative": UPDATES,
    "multiplicative1": UPDATES | DVLR1,
    "multiplicative2": UPDATES | DVLR2,
}


def selector(name, count, y):
    """A method or a variant of DVLR, told how many classes y has and nothing else of it."""
    made = DVLR(count) if name in VARIANTS else METHODS[name](count)
    if "n_clusters" in made.get_params():
        made.set_params(n_clusters=len(np.unique(y)))
    return made.set_params(**VARIANTS.get(name, {}))


def clustering_scores(values, y, runs):
    """ACC and NMI in %, one row for each k-means seed."""
    scores = []
    for seed in range(runs):
        found = KMeans(len(np.unique(y)), n_init=1, random_state=seed).fit_predict(values)
        table = contingency_matrix(y, found)
        matched = table[linear_sum_assignment(table, maximize=True)].sum()
        scores.append((matched / len(y), normalized_mutual_info_score(y, found)))
    return 100 * np.array(scores)


def subset_scores(values, y):
    """Mean ACC and NMI over 20 seeds, and leave-one-out 1-NN accuracy, in %."""
    search = NearestNeighbors(n_neighbors=1).fit(values.astype(np.float64))
    nearest = search.kneighbors(return_distance=False)[:, 0]
    return [*clustering_scores(values, y, 20).mean(axis=0), 100 * np.mean(y[nearest] == y)]


def method_scores(name, X, y, fitted_on=None):
    """A selector's three scores on X, averaged over the counts, and over draws if it is random."""
    if name == "all":
        return np.array(subset_scores(X, y))
    fits = (
        selector(name, count, y).set_params(random_state=seed)
        for count in COUNTS
        for seed in range(RANDOM_DRAWS if name == "random" else 1)
    )
    training = X if fitted_on is None else fitted_on
    return np.mean([subset_scores(fit.fit(training).transform(X), y) for fit in fits], axis=0)


def joined(scores):
    return " / ".join(f"{score:.1f}" for score in scores)


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
