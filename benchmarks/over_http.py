"""One query over loopback: labkin beside Chroma, pgvector, and FAISS behind FastAPI."""

import sys
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import servers, workloads

ROUNDS = 9
PEERS = {
    "Chroma (approximate)": servers.chroma,
    "pgvector, binary": servers.pgvector,
    "FastAPI + FAISS flat": servers.faiss_behind_fastapi,
}


def fashion():
    return workloads.fashion(), workloads.fashion("t10k")[:100]


def prostate():
    values, _ = workloads.labelled("singh_prostate")
    return values[:92], values[92:]


def latencies(search, queries, seconds=2):
    """Milliseconds for each query, over as many rounds as fit in `seconds`."""
    found, deadline = [], time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for q in queries:
            started = time.perf_counter()
            search(q)
            found.append((time.perf_counter() - started) * 1000)
    return found


def compare(workload):
    values, queries = workload()
    truth = np.argsort(cdist(queries, values), axis=1, kind="stable")[:, : servers.K]
    ours = {"labkin, JSON": servers.labkin, "labkin, npy": partial(servers.labkin, binary=True)}
    print(f"\n{workload.__name__}: {values.shape}\n| server | median ms | recall | load s |")
    running = {}
    with ExitStack() as stack:
        for name, start in (ours | PEERS).items():
            search, loading = stack.enter_context(start(values))
            answers = [search(q) for q in queries]
            assert name in PEERS or np.array_equal(answers, truth)
            recall = np.mean([np.isin(*pair) for pair in zip(truth, answers, strict=True)])
            running[name] = search, [], f"{recall:.3f} | {loading or 0:.2f}"
        for _ in range(ROUNDS):  # in turns, so that a busy spell of the machine meets them all
            for search, times, _ in running.values():
                times.append(np.median(latencies(search, queries, 0.3)))
    for name, (_, times, rest) in running.items():
        print(f"| {name} | {np.median(times):.3f} | {rest} |", flush=True)


if __name__ == "__main__":
    for workload in fashion, prostate:
        if workload.__name__ in (sys.argv[1:] or [workload.__name__]):
            compare(workload)
