"""The server's state, as Prometheus reads it."""

from contextlib import suppress

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from labkin.errors import Unavailable
from labkin.service.call import Call
from labkin.store import jobs


def exposition(call: Call) -> bytes:
    call.require_access(None)  # the totals tell of every dataset
    server = call.server
    datasets = server.catalog.datasets.values()
    gauges = {
        "datasets": ("Datasets stored.", len(datasets)),
        "samples": ("Samples in all datasets.", sum(one.n_samples for one in datasets)),
        "models": ("Models stored.", len(server.catalog.dataset_of_model)),
        "index_bytes": ("Memory that the loaded indexes take.", server.indexes.nbytes),
        "reserved_bytes": ("Memory reserved by uploads in flight.", server.memory.reserved),
        "memory_budget_bytes": ("LABKIN_MEMORY_BUDGET.", server.settings.memory_budget),
        "requests_in_flight": ("Requests being served.", server.traffic.in_flight),
        "catalog_age_seconds": ("Time since the database last answered.", server.catalog.age),
    }
    state = CollectorRegistry()
    for name, (meaning, value) in gauges.items():
        Gauge(f"labkin_{name}", meaning, registry=state).set(value)
    active = Gauge("labkin_jobs", "Jobs that have not ended.", ["status"], registry=state)
    with suppress(Unavailable), server.store.database.read() as session:
        for status, count in jobs.counts(session).items():
            active.labels(status).set(count)
    server.traffic.flush()
    return generate_latest(state) + generate_latest(server.traffic.registry)
