"""The log lines and the counts of requests, made in batches so that no query waits for them."""

import logging
import sys
import threading
from collections import Counter as Tally
from collections import deque
from functools import cache
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from labkin.service import logs
from labkin.settings import Settings

_BUCKETS = (0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_PROBES = ("/health", "/ready", "/metrics")


class Served(NamedTuple):
    """`route` is a pattern such as /jobs/{id}: a URL itself may hold a sample's values."""

    at: float
    request_id: str
    method: str
    route: str
    status: int
    seconds: float
    key_name: str | None
    failure: logs.Event | None


class Traffic:
    def __init__(self, settings: Settings) -> None:
        self.served: deque[Served] = deque(maxlen=100_000)  # a blocked log must not fill memory
        self.in_flight = 0
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        requests = Counter(
            "labkin_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        durations = Histogram(
            "labkin_request_seconds",
            "Time from a request's headers to the end of its reply.",
            ["method", "route"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        self._requests, self._durations = requests.labels, cache(durations.labels)
        self._style = logs.style(settings)
        self._taking = threading.Lock()

    def flush(self) -> None:
        with self._taking:
            batch = [self.served.popleft() for _ in range(len(self.served))]
        for labels, count in Tally((one.method, one.route, one.status) for one in batch).items():
            self._requests(*labels).inc(count)
        for one in batch:
            self._durations(one.method, one.route).observe(one.seconds)
        everything = logs.logger.isEnabledFor(logging.INFO)
        if lines := [self._line(one) for one in batch if _is_notable(one, everything)]:
            sys.stderr.write("\n".join([*lines, ""]))

    def _line(self, one: Served) -> str:
        fields = {
            "status": one.status,
            "ms": round(one.seconds * 1000, 2),
            "key": one.key_name,
            "request_id": one.request_id,
            **(one.failure or {}),
        }
        level = "error" if one.failure else "info"
        return self._style(logs.event(one.at, level, f"{one.method} {one.route}", fields))


def _is_notable(one: Served, everything: bool) -> bool:
    return one.route not in _PROBES and (everything or one.failure is not None)
