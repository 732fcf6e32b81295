"""A client that writes at random to one dataset, and knows what the server must then hold."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import httpx
import numpy as np

from tests.servers import ok

Samples = dict[str, list[float]]  # in the dataset's order; empty while there is no dataset
Write = tuple[Samples, Callable[[], httpx.Response]]

_N_FEATURES = 40
_MOST_SAMPLES = 400


class Ledger:
    """After every write it reads the dataset back, and raises AssertionError on any difference."""

    def __init__(self, http: httpx.Client, name: str, seed: int) -> None:
        self.name = name
        self.jobs: list[str] = []
        self.tally: Counter[str] = Counter()
        self._http = http
        self._samples: Samples = {}
        self._random = random.Random(seed)
        self._ids = map("s{}".format, count())
        self._path = f"/datasets/{name}/samples"

    def run(self, hurry: threading.Event, stop: threading.Event) -> None:
        """Write flat out while `hurry` is set, and otherwise leave time for the restarts."""
        while not stop.is_set():
            hurry.wait(0.7)
            self._step()
            with suppress(httpx.TransportError):
                self._search()
                self._keep_a_job_going()

    def check(self) -> None:
        assert self._read() == list(self._samples.items()), "an acknowledged write is lost"

    def _step(self) -> None:
        after, send = self._choose()()
        try:
            ok(send())
            acknowledged = True
        except httpx.TransportError:
            acknowledged = False
        if acknowledged or self._read() == list(after.items()):
            self._samples = after
        self.tally["acknowledged writes" if acknowledged else "unanswered writes"] += 1
        self.check()

    def _choose(self) -> Callable[[], Write]:
        if not self._samples:
            return self._create
        if len(self._samples) > _MOST_SAMPLES:
            return self._delete_dataset
        if len(self._samples) < 30:
            return self._append
        return self._random.choice([self._append] * 3 + [self._replace, self._delete_samples])

    def _create(self) -> Write:
        new = self._drawn([next(self._ids) for _ in range(60)])
        return new, lambda: self._http.post(f"/datasets?name={self.name}", json=_table(new))

    def _append(self) -> Write:
        new = self._drawn([next(self._ids) for _ in range(self._random.randint(1, 8))])
        return self._samples | new, lambda: self._http.post(self._path, json=_table(new))

    def _replace(self) -> Write:
        new, url = self._drawn(self._some()), f"{self._path}?on_conflict=replace"
        return self._samples | new, lambda: self._http.post(url, json=_table(new))

    def _delete_samples(self) -> Write:
        ids = self._some()
        kept = {id: row for id, row in self._samples.items() if id not in ids}
        return kept, lambda: self._http.delete(self._path, params={"sample": ids})

    def _delete_dataset(self) -> Write:
        return {}, lambda: self._http.delete(f"/datasets/{self.name}")

    def _some(self) -> list[str]:
        return self._random.sample(list(self._samples), 3)

    def _drawn(self, ids: list[str]) -> Samples:
        return {id: [self._random.random() for _ in range(_N_FEATURES)] for id in ids}

    def _read(self) -> list[tuple[str, list[float]]]:
        """The stored samples, once the server answers."""
        for _ in range(2_000):
            with suppress(httpx.TransportError):
                reply = self._http.get(self._path, params={"limit": 10_000})
                items = [] if reply.status_code == 404 else ok(reply)["items"]
                return [(item["id"], item["values"]) for item in items]
            time.sleep(0.1)
        raise AssertionError("the server never came back")

    def _search(self) -> None:
        if self._samples:
            (q,), ids = self._drawn(["q"]).values(), list(self._samples)
            found = ok(self._http.post("/neighbors", json={"dataset": self.name, "q": q, "k": 5}))
            distances = np.linalg.norm(np.array(list(self._samples.values())) - q, axis=1)
            expected = [ids[row] for row in np.argsort(distances)[:5]]
            assert [one["id"] for one in found["neighbors"]] == expected, "a search is wrong"

    def _keep_a_job_going(self) -> None:
        last = ok(self._http.get(f"/jobs/{self.jobs[-1]}")) if self.jobs else None
        if self._samples and (last is None or last["finished_at"]):
            reply = self._http.post("/select", json={"dataset": self.name, "n_features": 5})
            if reply.status_code != 503:  # as while Redis is down
                self.jobs.append(ok(reply, 202)["id"])


def _table(samples: Samples) -> dict[str, object]:
    return {"sample_ids": list(samples), "values": list(samples.values())}
