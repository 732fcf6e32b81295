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
    for shape, n_jobs in ((500, 5_000), 40), ((2_000, 10_000), 12):
        one, two = _job_rates(folder / str(n_jobs), shape, n_jobs)
        print(f"jobs a minute on {shape}: {one:.0f} with one worker, {two:.0f} with two", end="")
        print(f"; ratio {two / one:.2f}")


def _job_rates(folder: Path, shape: tuple[int, int], n_jobs: int) -> list[float]:
    def jobs(n: int) -> None:
        ids = [ok(server.http.post("/select", json={"dataset": "d"}))["id"] for _ in range(n)]
        while not ok(server.http.get(f"/jobs/{ids[-1]}"))["finished_at"]:
            time.sleep(0.1)  # on two cores, a keener watch would take a worker's time
        for id in ids[-2:]:
            ok(server.http.get(f"/jobs/{id}?wait=100"), 200)

    rates = []
    with Labkin(folder, "--no-worker", fit_threads=1) as server, ExitStack() as stack:
        upload(server, "d", shape)
        for _ in range(2):
            stack.callback(kill_tree, server.spawn("worker"))
            time.sleep(8)  # its imports
            jobs(4)
            rates.append(60 * n_jobs / seconds(partial(jobs, n_jobs)))
        assert {job["status"] for job in ok(server.http.get("/jobs"))["items"]} == {"succeeded"}
    return rates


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
