import csv
import io
import random

import numpy as np
import orjson
import pytest

from labkin.errors import InvalidInput
from labkin.tables import as_table, read_table
from labkin.tables.export import export_table, records_to_csv, rows_as_json

TEXTS = [
    *("007", "=1+1", "NA", "12", "1.50", "true", "'", "'=x", "-5", "@a", "#unit", "# a", "Total"),
    *('say "hi"', "a\nb", "a\r\nb", "a,b", "a;b;c", "a\tb", " a", "a ", "é", "e\u0301", "1,5"),
    *("class", "id", "sample", "value", "metadata.x", "labkin_id", "sample_id", '"', "1e+999"),
]


def awkward_table(seed):
    rng = random.Random(seed)
    n, d = rng.randint(1, 8), rng.randint(1, 8)
    odd = [None, 0, "<0.5", ">200", "<LOD", ">ULOQ", "<-1e-07", 1e300, 5e-324]
    fields = rng.sample(TEXTS, rng.randrange(4))
    scalars = [*TEXTS, "", None, True, 3, -2.5, 1e-9, 2**60, 1e200]
    document = {
        "values": [[rng.choice([rng.gauss(), *odd]) for _ in range(d)] for _ in range(n)],
        "sample_ids": rng.sample(TEXTS, n),
        "feature_names": rng.sample(TEXTS, d),
        "metadata": [{field: rng.choice(scalars) for field in fields} for _ in range(n)],
        "units": rng.choice([None, rng.choices(["mg/L", "%", "-", None], k=d)]),
    }
    return read_table(orjson.dumps(document))


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_an_export_reads_back_unchanged(format):
    for seed in range(150):
        table = awkward_table(seed)
        again = read_table(b"".join(export_table(table, format)))
        assert (again.sample_ids, again.feature_names) == (table.sample_ids, table.feature_names)
        assert orjson.dumps(again.metadata) == orjson.dumps(table.metadata)
        assert again.annotations == table.annotations
        np.testing.assert_array_equal(again.values, table.values)
        for ours, theirs in zip(again.limits, table.limits, strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_float32_keeps_its_exact_values(format):
    table = as_table(np.random.default_rng(0).random((30, 3), np.float32))
    assert (read_table(b"".join(export_table(table, format))).values == table.values).all()


def test_no_text_in_a_csv_starts_a_formula():
    document = {"values": [[-1]], "sample_ids": ["=a"], "feature_names": ["@b"]}
    table = read_table(orjson.dumps(document | {"metadata": [{"=k": "+c"}]}))
    text = b"".join(export_table(table, "csv")).decode()
    assert text.splitlines()[1] == "'=a,'+c,-1.0"
    assert text.splitlines()[0].endswith(",'@b")


def test_records_are_flattened_escaped_and_readable():
    records = [{"id": "=1+1", "distance": -0.5, "m": {"ok": True}}, {"id": "a;b", "=k": [1]}]
    data = b"".join(records_to_csv(records))
    assert list(csv.reader(io.StringIO(data.decode()))) == [
        ["id", "distance", "m.ok", "'=k"],
        ["'=1+1", "-0.5", "true", ""],
        ["a;b", "", "", "[1]"],
    ]
    assert read_table(data).sample_ids == ["=1+1", "a;b"]
    assert not list(records_to_csv([]))


def test_rows_as_json():
    assert rows_as_json(as_table([[1, None, "<2"]])) == [[1, None, "<2.0"]]


def test_an_unknown_format_is_refused_before_streaming():
    with pytest.raises(InvalidInput, match="csv"):
        export_table(as_table([[1]]), "xml")
