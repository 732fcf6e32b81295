"""What lies on disk: its format, its damage, its erasure and its backup."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from tests.servers import Labkin, eventually, ok, refused
from tests.stored import bucket_of, column, contents, flip_last_byte


def random_values(seed, shape=(40, 6)):
    return np.random.default_rng(seed).random(shape)


def holders(server, *needles):
    return [name for name, data in contents(server).items() if any(one in data for one in needles)]


@pytest.fixture(scope="module")
def own(tmp_path_factory, backing):
    """These tests read every file, so they have a server to themselves."""
    with Labkin(tmp_path_factory.mktemp("own"), **backing()) as server:
        yield server


def test_deleted_values_leave_every_file(own):
    values, names = random_values(1, (3_000, 40)), [f"analyte-{n}-of-few" for n in range(40)]
    ids = ["patient-to-forget", *map(str, range(1, len(values)))]
    name = own.upload(values, sample_ids=ids, feature_names=names)
    own.select(name, method="variance")
    eventually(lambda: ok(own.http.get(f"/datasets/{name}"))["index"] == "ready")
    indexes, sample = set(own.data_dir.glob("indexes/*")), (values[0].tobytes(), ids[0].encode())
    assert indexes
    assert all(holders(own, needle) for needle in (*sample, names[0].encode()))

    ok(own.http.delete(f"/datasets/{name}/samples", params={"sample": ids[0]}))
    eventually(lambda: not holders(own, *sample) and not any(map(Path.exists, indexes)))
    assert holders(own, values[1].tobytes())

    ok(own.http.delete(f"/datasets/{name}"))
    eventually(lambda: not holders(own, values[1].tobytes(), b"-of-few"))
    eventually(lambda: not list(own.data_dir.glob("indexes/*")))


def test_a_backup_taken_under_writes_serves_one_moment_and_damage_is_never_searched(
    own, backing, tmp_path
):
    name, broken, stop = (
        own.upload(random_values(2)),
        own.upload(random_values(3)),
        threading.Event(),
    )
    model = own.select(name, n_features=3)
    query = {"dataset": name, "model": model, "sample": "0", "filter": {"late": None}}

    def slide():
        """Keep one or two late samples; each deletion makes a compaction release files."""
        for n in count():
            table = {"values": [[n] * 6], "sample_ids": [f"n{n}"], "metadata": [{"late": n}]}
            ok(own.http.post(f"/datasets/{name}/samples", json=table))
            if n:
                ok(own.http.delete(f"/datasets/{name}/samples?sample=n{n - 1}"))
            if stop.wait(0.05):
                return

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(slide)
        status = own.spawn("backup", tmp_path / "backup").wait()
        stop.set()
        writer.result()
    copy = Labkin(tmp_path / "copy", "--no-worker", **backing())
    assert (status, copy.spawn("restore", tmp_path / "backup").wait()) == (0, 0)
    damage_features(copy, broken)

    with copy:
        stored = ok(copy.http.get(f"/datasets/{name}/samples"))
        last, adding = divmod(stored["version"] - 2, 2)  # the writes are: add, (add, delete)...
        late = [[n] * 6 for n in range(last, last + adding + 1)]
        assert [one["values"] for one in stored["items"]] == random_values(2).tolist() + late
        assert copy.neighbors(**query)["neighbors"] == own.neighbors(**query)["neighbors"]
        reply = copy.http.get("/neighbors", params={"dataset": broken, "sample": "0"})
        assert "damaged; restore it from a backup" in refused(reply, 500)
        eventually(lambda: ok(copy.http.get(f"/datasets/{broken}"))["index"] == "failed")
        ok(copy.http.delete(f"/datasets/{broken}"))


def damage_features(server, name):
    (id,) = column(server, f"SELECT features_file FROM datasets WHERE name = '{name}'")
    (path,) = server.data_dir.glob(f"*/{id}")
    flip_last_byte(path)
    if "storage_url" in server.settings:
        bucket_of(server).put(id, path)


def test_a_small_file_that_unpacks_to_a_large_table_is_stored_whole(own):
    values = np.arange(2_200.0).repeat(1_000).reshape(-1, 1_000)
    np.savez_compressed(file := io.BytesIO(), values)
    ok(own.http.post("/datasets?name=packed", content=file.getvalue()), 201)
    (last,) = ok(own.http.get("/datasets/packed/samples?sample=2199"))["items"]
    assert last["values"] == values[-1].tolist()
    ok(own.http.delete("/datasets/packed"))


def test_every_file_is_sqlite_or_labkins_own_format_and_none_is_a_pickle(own):
    own.select(own.upload(random_values(4)), preprocess=[{"step": "log"}])
    files = {name: data for name, data in contents(own).items() if ".db" not in name}
    settled = [data for name, data in files.items() if "scratch" not in name and ".tmp" not in name]
    assert len(settled) >= 4
    assert all(data.startswith(b"LABKIN") and b'"|O"' not in data for data in settled)
