"""Times labkin beside the fastest exact peer, on one thread, and checks every answer.

python -m benchmarks.search WORKLOAD [PART ...]
"""

import argparse
import time
from functools import partial
from unittest import mock

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.search_peers import SCIPY_NAMES, K, peers
from benchmarks.search_workloads import WORKLOADS, noise
from labkin import Index, Table
from labkin.search.priorities import Moments

CHECKED = 3  # queries in each row


def median_ms(search, queries, seconds=0.3):
    search(queries[-1])
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        search(queries[len(times) % len(queries)])
        times.append(time.perf_counter() - start)
    return 1e3 * np.median(times)


def seconds_of(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def true_distances(values, queries, metric="euclidean"):
    name = SCIPY_NAMES.get(metric, metric)
    return np.hstack([cdist(queries, part, name) for part in np.array_split(values, 50)])


def check(rows, distances, direction="nearest", tolerance=1e-9):
    """`rows` must be at the K best distances; the float32 peers get more `tolerance`."""
    for found, own in zip(rows, distances, strict=True):
        best = np.sort(own)[:K] if direction == "nearest" else np.sort(own)[::-1][:K]
        np.testing.assert_allclose(own[found], best, rtol=tolerance)


def report(*cells):
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|")


def race(index, values, queries, metric="euclidean", direction="nearest"):
    """One row: the peers try out briefly, then the two best take turns with labkin."""
    truth = true_distances(values, queries[:CHECKED], metric)
    ours = partial(index.search, k=K, metric=metric, direction=direction)
    check([ours(q)[1] for q in queries[:CHECKED]], truth, direction)
    single, finalists = queries[:, None], []
    for name, search in peers(values, metric, direction):
        finalists = sorted([*finalists, (median_ms(search, single, 0.05), name, search)])[:2]
    runners = {"labkin": (ours, queries)}
    for _, name, search in finalists:
        check(search(queries[:CHECKED]), truth, direction, tolerance=1e-3)
        runners[name] = search, single
    rounds = [[median_ms(*runner, 0.2) for runner in runners.values()] for _ in range(3)]
    times = dict(zip(runners, np.median(rounds, axis=0), strict=True))
    own, fastest = times.pop("labkin"), min(times, key=times.get)
    report(metric, direction, own, fastest, times[fastest], times[fastest] / own)


def single(index, values, queries):
    for direction in ("nearest", "farthest"):
        race(index, values, queries, direction=direction)


def angles(index, values, queries):
    for metric in ("cosine", "correlation"):
        race(index, values, queries, metric)


def norms(index, values, queries):
    for metric in ("manhattan", "chebyshev"):
        race(index, values, queries, metric)


def powers(index, values, queries):
    """The metrics that have no kernel, against plain NumPy."""

    def scan(q, p, l):
        parts = (np.abs(part - q) for part in np.array_split(values, 500))
        largest = (np.partition(gaps, -l, axis=1)[:, -l:] for gaps in parts)
        return np.hstack([(gaps**p).sum(axis=1) for gaps in (largest if l else parts)])

    for options in {"metric": "minkowski", "p": 3}, {"metric": "ul", "p": 2, "l": 100}:
        search, plain = (
            partial(index.search, k=K, **options),
            partial(scan, p=options["p"], l=options.get("l")),
        )
        check([search(queries[0])[1]], [plain(queries[0].astype(float))])
        own, peer = median_ms(search, queries), median_ms(plain, queries)
        report(options, own, "NumPy", peer, peer / own)


def batch(index, values, queries):
    truth = true_distances(values, queries[:CHECKED])
    own, (_, rows) = seconds_of(lambda: index.search(queries, k=K))
    check(rows[:CHECKED], truth)
    times = {}
    for name, search in peers(values):
        if name in ("SciPy", "SimSIMD"):  # no matrix product: far behind on a batch
            continue
        if "Panorama" in name and seconds_of(partial(search, queries[:20]))[0] > 20e-3 * 3 * own:
            continue
        times[name], rows = seconds_of(partial(search, queries))
        check(rows[:CHECKED], truth, tolerance=1e-3)
    fastest = min(times, key=times.get)
    report(f"{len(queries)} queries, s", own, fastest, times[fastest], times[fastest] / own)


def graph(index, values, queries):
    """Every sample's neighbours; scikit-learn's time is scaled up from the first 3,000."""
    own, (_, rows) = seconds_of(lambda: index.search(values, k=K))
    check(rows[:CHECKED], true_distances(values, values[:CHECKED]))
    search = next(search for name, search in peers(values) if name == "scikit-learn")
    peer = seconds_of(lambda: search(values[:3000]))[0] * len(values) / 3000
    report("whole graph, s", own, "scikit-learn", peer, peer / own)


def filters(_, values, queries):
    draws = np.random.default_rng(0).integers(100, size=len(values))
    names = [[str(at) for at in range(size)] for size in values.shape]
    index = Index(Table(values, *names, [{"draw": draw} for draw in draws.tolist()]))
    truth = true_distances(values, queries[:CHECKED])
    searches = []
    for percent in (100, 50, 1):
        keep = None if percent == 100 else {"draw": {"lt": percent}}
        searches.append(search := partial(index.search, k=K, filter=keep))
        check([search(q)[1] for q in queries[:CHECKED]], np.where(draws < percent, truth, np.inf))
    rounds = [[median_ms(search, queries, 0.2) for search in searches] for _ in range(3)]
    report("no filter, 50%, 1%", *np.median(rounds, axis=0))


def dims(index, values, queries):
    scan = median_ms(next(peers(values))[1], queries[:, None])
    variance, mean = values.var(axis=0, dtype=float), values.mean(axis=0, dtype=float)
    priorities = variance + 2 * np.sqrt(variance.mean()) * np.abs(queries[0] - mean)
    for count in (800, 100):
        search, top = partial(index.search, k=K, dims=count), np.argsort(-priorities)[:count]
        check([search(queries[0])[1]], true_distances(values[:, top], queries[:1, top]))
        own = median_ms(search, queries)
        report(f"dims={count}", own, "NumPy product", scan, scan / own)


def priorities(index, values, queries):
    """The column stage in three orders. Giving `c` sends a query through it on any table."""
    c = 2 * float(np.sqrt(values.var(axis=0).mean()))
    shuffled = np.random.default_rng(0).random(values.shape[1])
    for metric in ("euclidean", "manhattan"):
        truth, cells = true_distances(values, queries[:CHECKED], metric), []
        for weight, order in (c, Moments.priorities), (0, Moments.priorities), (c, None):
            with mock.patch.object(Moments, "priorities", order or (lambda *_: shuffled)):
                search = partial(index.search, k=K, metric=metric, c=weight)
                check([search(q)[1] for q in queries[:CHECKED]], truth)
                shares = [search(q, explain=True)[2]["share_read"] for q in queries[:20]]
                cells += f"{np.mean(shares):.1%}", median_ms(search, queries)
        report(metric, *cells)


def scaling(*_):
    for n, d in (20_000, 512), (200_000, 512), (20_000, 5120):
        values, queries = noise(n, d)
        index = Index(values)
        build = seconds_of(partial(index.prepare, "euclidean"))[0]
        check([index.search(queries[0], k=K)[1]], true_distances(values, queries[:1]))
        own, scan = (
            median_ms(index.search, queries),
            median_ms(next(peers(values))[1], queries[:, None]),
        )
        report(f"{n} x {d}", build, index.nbytes / 1e6, own, scan)


PARTS = {
    part.__name__: part
    for part in (single, angles, norms, powers, batch, graph, filters, dims, priorities, scaling)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("parts", nargs="*", default=["single"], help=", ".join(PARTS))
    arguments = parser.parse_args()
    values, queries = WORKLOADS[arguments.workload]()
    Index(values[:2]).search(queries[0])  # compiles or loads the kernels
    index = Index(values)
    with threadpool_limits(1):
        build = seconds_of(lambda: index.prepare("euclidean"))[0]
        report(
            arguments.workload,
            values.shape,
            "build, s",
            build,
            "size",
            index.nbytes / values.nbytes,
        )
        for part in arguments.parts:
            PARTS[part](index, values, queries)


if __name__ == "__main__":
    main()
