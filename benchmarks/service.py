"""The service under writes and fits: selection, appends, and queries beside them."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.over_http import latencies
from benchmarks.servers import Http, npy
from tests.servers import Labkin, eventually


def load(client, name, values):
    client.call("POST", f"/datasets?name={name}", npy(values))
    await_index(client, name)


def await_index(client, name):
    eventually(lambda: client.call("GET", f"/datasets/{name}")["index"] == "ready", 600)


def searching(client, name):
    return lambda q: client.call("POST", f"/neighbors?dataset={name}", {"q": q})


def appending(client, name):
    return lambda row: client.call("POST", f"/datasets/{name}/samples", {"values": [row]})


def selection(client):
    sets = {name: workloads.labelled(name)[0] for name in ("singh_prostate", "arcene")}
    for name, values in (sets | {"fashion": workloads.fashion()}).items():
        load(client, name, values)
        seconds = []
        for _ in range(5 if name in sets else 1):
            started = time.perf_counter()
            client.call("POST", "/select?wait=300", {"dataset": name})
            seconds.append(time.perf_counter() - started)
        print(f"POST /select?wait on {name}: {np.median(seconds):.2f} s")


def beside_a_fit(client):
    load(client, "busy", workloads.fashion())
    search, queries = searching(client, "busy"), workloads.fashion("t10k")[:500]
    idle = np.percentile(latencies(search, queries, 4), 99)
    job = client.call("POST", "/select", {"dataset": "busy", "stability": 100})["id"]
    busy = np.percentile(latencies(search, queries, 6), 99)
    assert client.call("GET", f"/jobs/{job}")["status"] == "running"
    client.call("POST", f"/jobs/{job}/cancel")
    print(f"99th percentile: {idle:.2f} ms idle, {busy:.2f} ms beside a fit ({busy / idle:.2f}x)")


def appends(client):
    values, fresh = workloads.fashion(), workloads.fashion("t10k")
    took = {}
    for n in 600, 60_000:
        load(client, f"grow{n}", values[:n])
        took[n] = np.median(latencies(appending(client, f"grow{n}"), fresh[:100], 0.01))
    print(f"one append: {took[600]:.1f} ms to 600, {took[60_000]:.1f} ms to 60,000")

    list(map(appending(client, "grow60000"), fresh[100:5_000]))
    queries = fresh[5_000:5_300]
    at_once = np.median(latencies(searching(client, "grow60000"), queries, 0.01))
    time.sleep(4)  # the dataset counts as idle, and is compacted
    await_index(client, "grow60000")
    load(client, "fresh", np.vstack([values, fresh[:5_000]]))
    grown, new = (
        np.median(latencies(searching(client, n), queries)) for n in ("grow60000", "fresh")
    )
    for q in queries:
        assert (
            searching(client, "grow60000")(q)["neighbors"]
            == searching(client, "fresh")(q)["neighbors"]
        )
    print(f"after 5,000 appends: {at_once:.2f} ms at once, {grown:.2f} compacted, {new:.2f} fresh")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Labkin(Path(folder)) as server:
        for part in selection, beside_a_fit, appends:
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Http(server.port))
