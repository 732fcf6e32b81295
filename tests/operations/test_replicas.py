"""Two replicas, each with a worker and a folder of its own, on servers that the tests may kill."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from tests import services
from tests.servers import Labkin, eventually, ok, refused
from tests.stored import strays

pytestmark = pytest.mark.services
VALUES = np.random.default_rng(0).random((40, 6))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with services.running() as (postgres, redis, store, ports):
        settings = ports.fresh() | {"stale_seconds": 4, "pending_seconds": 5}
        a, b = (Labkin(tmp_path_factory.mktemp("replica"), **settings).launch() for _ in range(2))
        try:
            yield SimpleNamespace(
                a=a.ready(), b=b.ready(), postgres=postgres, redis=redis, store=store
            )
        finally:
            a.kill()
            b.kill()


@contextmanager
def down(service):
    service.kill()
    try:
        yield
    finally:
        service.start()


def append(server, name, id):
    table = {"values": [[len(id)] * 6], "sample_ids": [id]}
    return server.http.post(f"/datasets/{name}/samples", json=table)


def loaded_everywhere(site):
    name = site.a.upload(VALUES)
    site.b.neighbors(dataset=name, sample="0", min_version=1)
    site.a.neighbors(dataset=name, sample="0")
    return name


def test_concurrent_writers_lose_nothing_and_each_write_shows_everywhere(site):
    name, ids = loaded_everywhere(site), [f"new{n}" for n in range(40)]

    def write(n):
        here, there = (site.a, site.b) if n % 2 else (site.b, site.a)
        version = ok(append(here, name, ids[n]))["version"]
        assert here.neighbors(dataset=name, sample=ids[n])["version"] >= version
        assert there.neighbors(dataset=name, sample=ids[n], min_version=version)["neighbors"]
        return version

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(write, range(40))) == list(range(2, 42))
    for server in site.a, site.b:
        stored = ok(server.http.get(f"/datasets/{name}/samples"))["items"]
        assert sorted(one["id"] for one in stored[40:]) == sorted(ids)


def test_each_job_makes_one_model_whichever_worker_takes_it(site):
    name = loaded_everywhere(site)
    with ThreadPoolExecutor(6) as pool:
        models = list(pool.map(lambda server: server.select(name), [site.a, site.b] * 3))
    listed = ok(site.a.http.get("/models", params={"dataset": name}))["items"]
    assert sorted(one["id"] for one in listed) == sorted(set(models))
    assert len(listed) == 6


def test_a_revocation_and_a_deletion_reach_the_other_replica_and_its_cache(site):
    name, key = loaded_everywhere(site), ok(site.a.http.post("/keys", json={"name": "k"}))["key"]
    with site.b.client(key) as client:
        eventually(lambda: client.get("/datasets").is_success)
        ok(site.a.http.delete("/keys/k"))
        eventually(lambda: client.get("/datasets").status_code == 401)
    for dataset in ok(site.a.http.get("/datasets"))["items"]:
        ok(site.a.http.delete(f"/datasets/{dataset['name']}"))
    eventually(lambda: site.b.http.get(f"/datasets/{name}").status_code == 404)
    eventually(lambda: not strays(site.a) and not strays(site.b))


def test_without_redis_only_new_jobs_are_refused(site):
    name = loaded_everywhere(site)
    with down(site.redis):
        assert "job queue" in refused(site.a.http.post("/select", json={"dataset": name}), 503)
        ok(append(site.a, name, "new"))
        assert site.a.neighbors(dataset=name, sample="new")["neighbors"]
    assert site.a.select(name)


def test_without_postgresql_loaded_indexes_answer_for_a_while(site):
    name = loaded_everywhere(site)
    search = f"/neighbors?dataset={name}&sample=0"
    with down(site.postgres):
        assert "database" in refused(append(site.a, name, "refused"), 503)
        ok(site.a.http.get(search))
        eventually(lambda: site.a.http.get(search).status_code == 503)
        refused(site.a.http.get("/ready"), 503)
        ok(site.a.http.get("/health"))
    eventually(lambda: all(one.http.get(search).is_success for one in (site.a, site.b)))
    assert ok(append(site.b, name, "new"))["n_samples"] == 41
    assert site.a.select(name)


def test_without_the_file_store_loaded_indexes_answer(site):
    name = loaded_everywhere(site)
    with down(site.store):
        assert "file store" in refused(append(site.a, name, "refused"), 503)
        assert site.b.neighbors(dataset=name, sample="0")["neighbors"]
        job = ok(site.a.http.post("/select", json={"dataset": name}), 202)["id"]
    assert ok(append(site.a, name, "new"))["n_samples"] == 41
    assert ok(site.b.http.get(f"/jobs/{job}?wait=60"), 200)["model"]
    eventually(lambda: not strays(site.a))
