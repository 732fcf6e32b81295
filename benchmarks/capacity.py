"""What a service carries, and how quickly it starts, refuses and spreads a change.

python -m benchmarks.capacity [start] [workers] [memory] [refusals] [overhead]
.ci/services python -m benchmarks.capacity replicas
"""

import asyncio
import io
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import psutil
from starlette.responses import Response

from labkin.api.observer import Observer
from labkin.service import logs
from labkin.service.traffic import Traffic
from labkin.settings import Settings
from tests.operations.excesses import EXCESSES, LIMITS, VALUES
from tests.servers import Labkin, eventually, kill_tree, ok
from tests.services import Ports


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def upload(server: Labkin, name: str, shape: tuple[int, int]) -> None:
    np.save(file := io.BytesIO(), np.random.default_rng(0).standard_normal(shape, np.float32))
    ok(server.http.post(f"/datasets?name={name}", content=file.getvalue()))


def start(folder: Path) -> None:
    server = Labkin(folder)
    ready = seconds(server.start)
    job = seconds(lambda: server.select(server.upload(VALUES)))
    print(f"ready in {ready:.1f} s; first job {job:.1f} s; stop {seconds(server.stop):.1f} s")


def workers(folder: Path) -> None:
    """Two services take turns, so that a busy spell of the machine meets both."""

    def jobs_a_minute(server: Labkin, n: int) -> float:
        started = time.time()
        ids = [ok(server.http.post("/select", json={"dataset": "d"}))["id"] for _ in range(n)]
        return 60 * n / (max(end_of(server, id) for id in ids[-2:]) - started)

    def end_of(server: Labkin, job: str) -> float:
        while not (end := ok(server.http.get(f"/jobs/{job}"))["finished_at"]):
            time.sleep(1)  # on two cores, a keener watch would take a worker's time
        return datetime.fromisoformat(end).timestamp()

    servers = {n: Labkin(folder / str(n), "--no-worker", fit_threads=1) for n in (1, 2)}
    with ExitStack() as stack:
        for n_workers, server in servers.items():
            upload(stack.enter_context(server), "d", (500, 5_000))
            for _ in range(n_workers):
                stack.callback(kill_tree, server.spawn("worker"))
            jobs_a_minute(server, 8)  # the workers' imports
        rates = [[jobs_a_minute(server, 30) for server in servers.values()] for _ in range(5)]
        for server in servers.values():
            assert {job["status"] for job in ok(server.http.get("/jobs"))["items"]} == {"succeeded"}
    one, two = np.median(rates, axis=0)
    print(f"jobs a minute on 500 x 5,000: {one:.0f} with one worker, {two:.0f} with two")
    print(f"ratio {two / one:.2f}; by round", *(f"{b / a:.2f}" for a, b in rates))


def memory(folder: Path) -> None:
    shape = 5_000, 10_000
    with Labkin(folder, "--no-worker") as server:
        process = psutil.Process(server.process.pid)
        idle = process.memory_info().rss
        upload(server, "d", shape)
        eventually(lambda: ok(server.http.get("/datasets/d"))["index"] == "ready", 100)
        assert server.neighbors(sample="0")["neighbors"]
        loaded = process.memory_info().rss - idle
        disk = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    cells = shape[0] * shape[1]
    print(f"idle {idle / 1e6:.0f} MB; bytes a float32 cell: {loaded / cells:.1f} in memory", end="")
    print(f", {disk / cells:.1f} on disk")


def refusals(folder: Path) -> None:
    """With the default limit on uploads, a bomb must be stopped by its ratio."""
    for limits, names in (LIMITS, EXCESSES), ({}, ["bomb", "deep query", "deep upload"]):
        with Labkin(folder / str(len(limits)), "--no-worker", **limits) as server:
            ok(server.http.post("/datasets?name=kept", json={"values": VALUES}))
            times = {}
            for name in names:
                path, body, _ = EXCESSES[name]
                reply = server.http.post(path, content=body())
                assert reply.status_code in (413, 422), reply.text
                times[name] = reply.elapsed.total_seconds()
        slowest = max(times, key=times.__getitem__)
        print(f"slowest of {len(times)} refusals: {slowest}, {times[slowest]:.2f} s")


def overhead(folder: Path) -> None:
    """The request id, the log line and the metrics, around an application that does nothing."""

    async def serve(app: Callable) -> None:
        async def send(_: object) -> None:
            pass

        for number in range(20_000):
            route = SimpleNamespace(path="/neighbors")
            await app({"type": "http", "method": "POST", "headers": [], "route": route}, None, send)
            if number % 200 == 199:
                traffic.flush()

    with (folder / "log").open("w") as log, redirect_stderr(log):
        logs.configure(Settings())
        traffic, bare = Traffic(Settings()), Response(b"{}")
        without, observed = (
            min(seconds(lambda app=app: asyncio.run(serve(app))) for _ in range(3))
            for app in (bare, Observer(bare, traffic))
        )
    assert len((folder / "log").read_text().splitlines()) == 60_000
    print(f"logs and metrics add {(observed - without) * 1e6 / 20_000:.1f} microseconds a request")


def replicas(folder: Path) -> None:
    def arrival(name: str) -> None:
        eventually(lambda: b.http.get(f"/neighbors?sample=0&dataset={name}").is_success)

    shared = Ports.shared().fresh()
    a, b = (Labkin(folder / name, "--no-worker", **shared) for name in "ab")
    with a, b:
        delays = [seconds(partial(arrival, a.upload(VALUES))) for _ in range(20)]
    print(f"a write showed on the other replica within {max(delays):.2f} s, at worst of 20")


def main() -> None:
    measures = {one.__name__: one for one in (start, workers, memory, refusals, overhead)}
    for name in sys.argv[1:] or list(measures):
        with TemporaryDirectory() as folder:
            (measures | {"replicas": replicas})[name](Path(folder))


if __name__ == "__main__":
    main()
