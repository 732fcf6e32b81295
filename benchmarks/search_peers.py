"""Other exact searches. Each is a function from a matrix of queries to their K best rows."""

import faiss
import numpy as np
import simsimd
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

K = 10
SCIPY_NAMES = {"manhattan": "cityblock"}

if faiss.SIMDConfig.get_level_name() == "AVX2":  # SimSIMD has no variable like FAISS_SIMD_LEVEL
    for capability in ("skylake", "ice", "genoa", "sapphire", "turin"):
        simsimd.disable_capability(capability)


def peers(values, metric="euclidean", direction="nearest"):
    """Yield each peer's name and search. Whatever can be done before a query is not timed."""
    if metric in ("cosine", "correlation"):
        for name, search in peers(_unit_rows(values, metric), "euclidean", direction):
            yield name, lambda queries, search=search: search(_unit_rows(queries, metric))
        return
    if metric != "euclidean":
        code = {"manhattan": faiss.METRIC_L1, "chebyshev": faiss.METRIC_Linf}[metric]
        yield "FAISS flat", _faiss(faiss.IndexFlat(values.shape[1], code), values)
        yield from _scipy_and_sklearn(values, metric)
        return
    sign = 1 if direction == "nearest" else -1
    halves = np.einsum("ij,ij->i", values, values) / 2
    yield "NumPy product", lambda queries: _product(values, sign * halves, -sign * queries)
    yield "SimSIMD", lambda q: _lowest(sign * np.asarray(simsimd.cdist(q, values, "sqeuclidean")))
    if direction == "farthest":
        search = _faiss(faiss.IndexFlatIP(values.shape[1] + 1), np.column_stack([values, halves]))
        yield "FAISS flat", lambda q: search(np.column_stack([-q, np.ones(len(q), np.float32)]))
        return
    yield "FAISS flat", _faiss(faiss.IndexFlatL2(values.shape[1]), values)
    yield from _scipy_and_sklearn(values, metric)
    yield from _panoramas(values)


def _panoramas(values):
    n, d = values.shape
    if n < d:  # it refuses
        return
    rotation = faiss.PCAMatrix(d, d)
    rotation.train(values[:20_000])
    rotated = rotation.apply(values)
    for levels in (8, 16, 28):
        index = faiss.index_factory(d, f"FlatL2Panorama{levels}_512")
        index.add(rotated)
        yield f"FAISS Panorama {levels}", _faiss(faiss.IndexPreTransform(rotation, index))


def _scipy_and_sklearn(values, metric):
    doubles = values.astype(np.float64)
    yield "SciPy", lambda queries: _lowest(cdist(queries, doubles, SCIPY_NAMES.get(metric, metric)))
    model = NearestNeighbors(n_neighbors=K, algorithm="brute", metric=metric).fit(values)
    yield "scikit-learn", lambda queries: model.kneighbors(queries, return_distance=False)


def _faiss(index, values=None):
    if values is not None:
        index.add(values)
    return lambda queries: index.search(queries, K)[1]


def _product(values, offsets, queries):
    if len(queries) > 250:
        return np.vstack([_product(values, offsets, part) for part in np.array_split(queries, 4)])
    keys = (values @ queries[0])[None] if len(queries) == 1 else queries @ values.T
    keys += offsets
    return _lowest(keys)


def _lowest(keys):
    rows = keys.argpartition(K, axis=1)[:, :K]
    each = np.arange(len(keys))[:, None]
    return rows[each, keys[each, rows].argsort(axis=1)]


def _unit_rows(values, metric):
    if metric == "correlation":
        values = values - values.mean(axis=1, keepdims=True)
    return values / np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
