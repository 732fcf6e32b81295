"""Kill labkin's processes at random moments under load, and check that nothing is lost.

python -m benchmarks.crashes --kills 200                  on SQLite and a folder
.ci/services python -m benchmarks.crashes --kills 200     on PostgreSQL, Redis and S3
"""

import argparse
import json
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.ledger import Ledger
from tests.servers import KEY, Labkin, eventually, kill_tree, ok
from tests.services import SWITCH, Ports, Redis
from tests.stored import column, strays

_N_WRITERS = 3


class Cluster(ExitStack):
    """A server, a worker and perhaps Redis. Each `kill_` method brings its victim back."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.victims: dict[str, Callable[[], None]] = {
            "server": self.kill_server,
            "worker": self.kill_worker,
            "fit": self.kill_fit,
        }
        backing = {}
        if SWITCH in os.environ:
            self._redis = self.enter_context(Redis())
            self.victims["redis"] = self.kill_redis
            backing = Ports.shared()._replace(redis=self._redis.port).fresh()
        self.server = Labkin(folder, "--no-worker", pending_seconds=5, log_level="error", **backing)
        self._worker = self.server.spawn("worker")
        self.callback(lambda: kill_tree(self._worker))
        self.enter_context(self.server)

    def kill_server(self) -> None:
        self.server.process.kill()
        self.server.process.wait()
        self.server.start()

    def kill_worker(self) -> None:
        self._worker.kill()
        self._worker.wait()
        self._worker = self.server.spawn("worker")
        self._a_fit()

    def kill_fit(self) -> None:
        while True:
            with suppress(psutil.NoSuchProcess):
                return self._a_fit().kill()

    def kill_redis(self) -> None:
        self._redis.kill()
        time.sleep(0.2)
        self._redis.start()

    def _a_fit(self) -> psutil.Process:
        """Wait for a job to be running: its process is a grandchild of the worker."""

        def fits() -> list[psutil.Process]:
            children = psutil.Process(self._worker.pid).children()
            return [fit for child in children for fit in child.children()]

        return eventually(fits, 120)[0]


def run(folder: Path, kills: int, seed: int) -> Counter[str]:
    """Count what happened; a broken promise raises AssertionError."""
    chance, tally = random.Random(seed), Counter[str]()
    hurry, stop = threading.Event(), threading.Event()
    with Cluster(folder) as cluster, ThreadPoolExecutor(_N_WRITERS) as pool:
        server = cluster.server
        ledgers = [
            Ledger(cluster.enter_context(server.client(KEY)), f"d{n}", chance.getrandbits(32))
            for n in range(_N_WRITERS)
        ]
        writers = [pool.submit(ledger.run, hurry, stop) for ledger in ledgers]
        order = (list(cluster.victims) * kills)[:kills]
        chance.shuffle(order)
        try:
            for victim in order:
                hurry.set()
                time.sleep(chance.uniform(0.1, 0.8))
                hurry.clear()
                cluster.victims[victim]()
                tally[f"kills of {victim}"] += 1
                if any(writer.done() for writer in writers):
                    break
        finally:
            stop.set()
            for writer in writers:
                writer.result()
        tally += _check_jobs(server, [id for ledger in ledgers for id in ledger.jobs])
        eventually(lambda: not strays(server), 60)
        for ledger in ledgers:
            ledger.check()
            tally += ledger.tally
    return tally


def _check_jobs(server: Labkin, accepted: list[str]) -> Counter[str]:
    eventually(lambda: not column(server, "SELECT id FROM jobs WHERE finished_at IS NULL"), 120)
    jobs = ok(server.http.get("/jobs?limit=10000"))["items"]
    assert {job["id"] for job in jobs} >= set(accepted), "an accepted job is lost"
    models = ok(server.http.get("/models?limit=10000"))["items"]
    made = sorted((job["id"], job["model"]) for job in jobs if job["model"])
    assert sorted((model["job"], model["id"]) for model in models) == made, "a model is astray"
    for job in jobs:
        if job["status"] != "succeeded":
            assert "interrupted 3 times" in job["error"] or "deleted" in job["error"], job
    retried = ["jobs retried" for job in jobs if job["attempts"] > 1]
    return Counter([*(f"jobs {job['status']}" for job in jobs), *retried])


def main() -> None:
    parser = argparse.ArgumentParser(description="Kill labkin at random, and check its promises.")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        print(json.dumps(run(Path(folder), arguments.kills, arguments.seed), sort_keys=True))


if __name__ == "__main__":
    main()
