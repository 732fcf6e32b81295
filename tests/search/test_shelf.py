import numpy as np
import pytest

from labkin.search import shelf
from labkin.search.engine import Engine, family
from labkin.search.options import Options


def table(rank=4, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(2100, rank)) @ rng.normal(size=(rank, 120))


def finds_itself(engine, values, metric="euclidean"):
    hits = engine.search(values[7], Options(k=1, metric=metric, explain=True))
    return hits.rows.tolist() == [7] and hits.explanation.share_read < 0.5


@pytest.mark.parametrize(("rank", "metric"), [(4, "euclidean"), (500, "cosine")])
def test_saved_stages_are_loaded_instead_of_built(tmp_path, monkeypatch, rank, metric):
    values, path = table(rank), tmp_path / "index" / family(metric)
    built, loaded = Engine(values), Engine(values)
    built.prepare(metric, path)
    monkeypatch.delattr(shelf, "build")
    loaded.prepare(metric, path)
    assert finds_itself(loaded, values, metric)
    assert 0 < loaded.nbytes == built.nbytes
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("fault", ["other values", "other metric", "cut short", "flipped bit"])
def test_a_stale_or_damaged_file_is_rebuilt(tmp_path, fault):
    values, path = table(), tmp_path / "stages"
    earlier = Engine(table(seed=1) if fault == "other values" else values)
    earlier.prepare("cosine" if fault == "other metric" else "euclidean", path)
    content = bytearray(path.read_bytes())
    content[-1000] ^= fault == "flipped bit"
    path.write_bytes(content := content[: 5000 if fault == "cut short" else None])
    engine = Engine(values)
    engine.prepare("euclidean", path)
    assert finds_itself(engine, values)
    assert path.read_bytes() != content


def test_stages_serve_even_if_they_cannot_be_saved(tmp_path):
    (tmp_path / "file").touch()
    engine = Engine(values := table())
    engine.prepare("euclidean", tmp_path / "file" / "stages")
    assert finds_itself(engine, values)


def test_an_amended_engine_shares_stages_that_are_prepared_later():
    base = Engine(values := table())
    amended = base.amended(values[:3] + 1)
    base.prepare("manhattan")
    assert amended.is_ready("euclidean")
    assert finds_itself(amended, values)
