"""Mixed load from many connections: the replies by status, and memory as time passes.

python -m benchmarks.load --minutes 10 --connections 64
"""

import argparse
import io
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import orjson
import psutil

from tests.servers import KEY, Labkin, ok

_N_FEATURES = 500
_SELECTION = b'{"n_features": 20}'
_VALUES = np.random.default_rng(0).standard_normal((2_000, _N_FEATURES), np.float32)


class Visitor:
    """One connection, which searches mostly and writes now and then."""

    def __init__(self, port: int, seed: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=300)
        self._random = random.Random(seed)
        self._statuses: Counter[int] = Counter()

    def visit(self, until: float) -> Counter[int]:
        weights = {
            self._search: 900,
            self._search_batch: 20,
            self._browse: 50,
            self._append_and_delete: 10,
            self._upload_select_and_delete: 0.5,
        }
        with closing(self._connection):
            while time.monotonic() < until:
                self._random.choices(list(weights), list(weights.values()))[0]()
        return self._statuses

    def _send(self, method: str, url: str, body: bytes | None = None) -> bytes:
        self._connection.request(method, url, body, {"X-API-Key": KEY})
        reply = self._connection.getresponse()
        self._statuses[reply.status] += 1
        return reply.read()

    def _search(self) -> None:
        row = self._random.randrange(len(_VALUES))
        query = {
            "dataset": self._random.choice(["still", "changing"]),
            "q": _VALUES[row].tolist(),
            "metric": self._random.choice(["euclidean", "cosine", "manhattan"]),
        }
        reply = orjson.loads(self._send("POST", "/neighbors", orjson.dumps(query)))
        assert reply["neighbors"][0]["id"] == str(row), reply

    def _search_batch(self) -> None:
        self._send("POST", "/neighbors/batch?dataset=still&model=latest", _npy(_VALUES[:20]))

    def _browse(self) -> None:
        urls = ["/datasets", "/jobs?limit=10", "/metrics", "/datasets/changing/samples?limit=5"]
        self._send("GET", self._random.choice(urls))

    def _append_and_delete(self) -> None:
        id, path = uuid4().hex, "/datasets/changing/samples"
        values = [self._random.random() for _ in range(_N_FEATURES)]
        self._send("POST", path, orjson.dumps({"sample_ids": [id], "values": [values]}))
        self._send("DELETE", f"{path}?sample={id}")

    def _upload_select_and_delete(self) -> None:
        name = uuid4().hex
        self._send("POST", f"/datasets?name={name}", _npy(_VALUES[:600]))
        self._send("POST", f"/select?dataset={name}&wait=60", _SELECTION)
        self._send("DELETE", f"/datasets/{name}")


def _npy(values: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def _megabytes(server: Labkin) -> tuple[float, float]:
    """The resident memory of the server, and of all that it started."""
    root, others = psutil.Process(server.process.pid), 0
    for process in root.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            others += process.memory_info().rss
    return root.memory_info().rss / 1e6, others / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Mixed load: statuses and memory.")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--connections", type=int, default=64)
    arguments = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Labkin(Path(folder), lease_seconds=10) as server,
        ThreadPoolExecutor(arguments.connections) as pool,
    ):
        for name in "still", "changing":
            ok(server.http.post(f"/datasets?name={name}", content=_npy(_VALUES)))
        ok(
            server.http.post("/select?dataset=still&wait=600", content=_SELECTION, timeout=None),
            200,
        )
        until = time.monotonic() + 60 * arguments.minutes
        visits = [
            pool.submit(Visitor(server.port, seed).visit, until)
            for seed in range(arguments.connections)
        ]
        for minute in range(arguments.minutes, 0, -1):
            readings = []
            while time.monotonic() < until - 60 * (minute - 1):
                readings.append(_megabytes(server))
                time.sleep(3)
            own, others = map(statistics.median, zip(*readings, strict=True))
            print(
                f"{minute - 1} min left: server {own:.0f} MB, workers {others:.0f} MB", flush=True
            )
        statuses = sum((visit.result() for visit in visits), Counter[int]())
    print("replies by status:", dict(sorted(statuses.items())))
    assert max(statuses) < 500, "some replies were server errors"


if __name__ == "__main__":
    main()
